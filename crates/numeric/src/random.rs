//! Seeded randomness that is the same on every platform.

use rand::SeedableRng;
pub use rand_chacha::ChaCha8Rng as Rng;

/// The generator for one `stream` of a `seed`. Give each restart, row or block its own stream, and
/// the result does not depend on which thread runs it.
pub fn rng(seed: u64, stream: u64) -> Rng {
    let mut rng = Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

/// A uniform number in [0, 1) that depends only on its arguments (the SplitMix64 finaliser), for
/// deciding about one cell without visiting the others.
#[inline]
pub fn uniform_at(seed: u64, position: u64) -> f64 {
    let mix = |mut z: u64| {
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    };
    let step = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(seed).wrapping_add(step)) >> 11) as f64 / (1u64 << 53) as f64
}
