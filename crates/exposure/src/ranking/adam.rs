//! Stochastic gradient descent with adaptive steps.

/// The optimiser of Kingma and Ba: the running mean and mean square of each slope.
pub(super) struct Adam {
    moments: Vec<[f32; 2]>,
    steps: i32,
}

impl Adam {
    const DECAYS: [f32; 2] = [0.9, 0.99];

    pub fn new(size: usize) -> Self {
        Self { moments: vec![[0.0; 2]; size], steps: 0 }
    }

    pub fn step(&mut self, weights: &mut [f32], slopes: &[f32], rate: f32) {
        self.steps += 1;
        let ([first, second], filled) = (Self::DECAYS, Self::DECAYS.map(|decay| 1.0 - decay.powi(self.steps)));
        for ((weight, [mean, square]), slope) in weights.iter_mut().zip(&mut self.moments).zip(slopes) {
            *mean = first * *mean + (1.0 - first) * slope;
            *square = second * *square + (1.0 - second) * (slope * slope + 1e-12);
            *weight -= rate * (*mean / filled[0]) / (*square / filled[1]).sqrt();
            // A dead unit's weights decay towards numbers that are slow to multiply.
            *weight = if weight.abs() < 1e-12 { 0.0 } else { *weight };
        }
    }
}
