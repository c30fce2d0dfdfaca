//! Sixteen small problems solved at once, one in each lane of a vector.
//!
//! A lane is a row in the factor model and a cluster in the t mixture.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

pub(crate) use absentia_numeric::lanes::{LANES, Lanes};

/// Weights that sum to one, and interpolate between the lanes on either side of `position`.
pub(crate) fn around(position: f32) -> Lanes {
    let position = position.max(0.0).min((LANES - 1) as f32);
    Lanes::from_fn(|lane| (1.0 - (lane as f32 - position).abs()).max(0.0))
}

/// The inner product of `x` and `y`, over the length of the shorter.
#[inline(always)]
pub(crate) fn inner<S: Simd>(simd: S, x: &[Lanes], y: &[Lanes]) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, 0.0);
    for (x, y) in x.iter().zip(y) {
        sum = x.get(simd).mul_add(y.get(simd), sum);
    }
    sum
}

/// Copies the lanes of up to sixteen `columns` into as many lanes of `rows`.
#[inline(always)]
pub(crate) fn transpose(columns: &[Lanes], rows: &mut [Lanes; LANES]) {
    for (lane, column) in (0..LANES).zip(columns) {
        for (row, value) in rows.iter_mut().zip(column.0) {
            row.0[lane] = value;
        }
    }
}

/// Outputs that [`Coefficients::apply`] keeps in registers at once, or twice as many if there are 32 wide ones.
const TILE: usize = 6;

/// A matrix of plain numbers that is the same for every lane, laid out for fast products.
#[derive(Default)]
pub(crate) struct Coefficients {
    tiles: Vec<[f32; TILE]>,
}

impl Coefficients {
    /// The matrix with `entry(output, input)` in each place.
    #[inline(always)]
    pub fn new(outputs: usize, inputs: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        let mut tiles = Vec::with_capacity(outputs.div_ceil(TILE) * inputs);
        for first in (0..outputs).step_by(TILE) {
            let tile = |input| std::array::from_fn(|t| entry((first + t).min(outputs - 1), input));
            tiles.extend((0..inputs).map(tile));
        }
        Self { tiles }
    }

    /// Adds this matrix × `inputs` to `outputs`.
    #[simd]
    pub fn accumulate<S: Simd>(&self, simd: S, inputs: &[Lanes], outputs: &mut [Lanes]) {
        let (len, mut done) = (inputs.len().max(1), 0);
        if size_of::<S::f32s>() == size_of::<Lanes>() {
            for (bands, outputs) in self.tiles.chunks_exact(2 * len).zip(outputs.chunks_mut(2 * TILE)) {
                add_products(simd, [&bands[..len], &bands[len..]], inputs, outputs);
                done += 2;
            }
        }
        for (band, outputs) in self.tiles.chunks_exact(len).zip(outputs.chunks_mut(TILE)).skip(done) {
            add_products(simd, [band], inputs, outputs);
        }
    }

    /// Sets `outputs` to this matrix × `inputs`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, inputs: &[Lanes], outputs: &mut [Lanes]) {
        outputs.fill(Lanes::ZERO);
        self.accumulate(simd, inputs, outputs);
    }
}

#[inline(always)]
fn add_products<S: Simd, const N: usize>(simd: S, bands: [&[[f32; TILE]]; N], inputs: &[Lanes], outputs: &mut [Lanes]) {
    let mut sums = [[f32x16::splat(simd, 0.0); TILE]; N];
    for band in bands {
        assert!(band.len() == inputs.len());
    }
    for (at, input) in inputs.iter().enumerate() {
        let input = input.get(simd);
        for band in 0..N {
            for t in 0..TILE {
                sums[band][t] = input.mul_add(bands[band][at][t], sums[band][t]);
            }
        }
    }
    for (output, &sum) in outputs.iter_mut().zip(sums.as_flattened()) {
        output.add(sum);
    }
}

/// Serde for a vector with a cluster in each lane, as one run of finite numbers, cluster after cluster.
pub(crate) mod by_cluster {
    use super::{LANES, Lanes};
    use absentia_numeric::packed;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(lanes: &[Lanes], serializer: S) -> Result<S::Ok, S::Error> {
        let flat: Vec<f32> = (0..LANES).flat_map(|cluster| lanes.iter().map(move |lanes| lanes[cluster])).collect();
        packed::serialize(&flat, serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Lanes>, D::Error> {
        let flat: Vec<f32> = packed::deserialize(source)?;
        let len = flat.len() / LANES;
        Ok((0..len).map(|at| Lanes::from_fn(|cluster| flat[cluster * len + at])).collect())
    }
}

/// Serde for the lanes of one vector.
pub(crate) mod single {
    use super::Lanes;
    use absentia_numeric::lanes::Aligned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(lanes: &Lanes, serializer: S) -> Result<S::Ok, S::Error> {
        lanes.0.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Lanes, D::Error> {
        Deserialize::deserialize(source).map(Aligned)
    }
}
