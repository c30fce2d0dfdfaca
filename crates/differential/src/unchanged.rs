//! What the features that appear unchanged have in common.
//!
//! A mean or a median of the effects is biased when many features change in one direction. Here the
//! effects are a mixture: two components at a centre, and others at fixed distances to either side of it.
//! Only the first two move the centre, which may be a linear function of the features' own regressors.

use absentia_numeric::stats::{median, quantile};
use absentia_numeric::{cholesky, kernels::dot};

/// Where the changed components lie, in typical standard errors. Each has a quarter of that as its spread.
const DISTANCES: [f64; 10] = [2.5, -2.5, 4.0, -4.0, 6.5, -6.5, 11.0, -11.0, 20.0, -20.0];
const COMPONENTS: usize = 2 + DISTANCES.len();
const STEPS: usize = 15;

/// One feature's estimate of one coefficient of the design.
pub(crate) struct Effect<'a> {
    pub value: f64,
    pub variance: f64,
    /// 1, and whatever else the centre depends on.
    pub regressors: &'a [f64],
}

/// The coefficients of the centre on the regressors, by EM from the densest effect. `None` without effects.
pub(crate) fn centre(effects: &[Effect<'_>]) -> Option<Vec<f64>> {
    let typical = median(effects.iter().map(|effect| effect.variance))?;
    let mut coefficients = vec![0.0; effects[0].regressors.len()];
    coefficients[0] = mode(effects, typical);

    let mut components = vec![(0.0, 0.0), (0.0, typical)];
    components.extend(DISTANCES.map(|distance| (distance * typical.sqrt(), typical * (distance / 4.0).powi(2))));
    let precisions = |effect: &Effect<'_>| -> [(f64, f64); COMPONENTS] {
        std::array::from_fn(|k| (effect.variance + components[k].1).recip())
            .map(|precision| (precision, precision.sqrt()))
    };
    let precisions: Vec<_> = effects.iter().map(precisions).collect();
    let mut shares: [f64; COMPONENTS] = std::array::from_fn(|k| [0.5, 0.2, 0.03][k.min(2)]);
    let size = coefficients.len();
    for _ in 0..STEPS {
        let (mut counts, mut information, mut step) = ([0.0; COMPONENTS], vec![0.0; size * size], vec![0.0; size]);
        for (effect, precisions) in effects.iter().zip(&precisions) {
            let residual = effect.value - dot(effect.regressors, &coefficients);
            let densities: [f64; COMPONENTS] = std::array::from_fn(|k| {
                let distance = (residual - components[k].0).powi(2) * precisions[k].0;
                if distance < 30.0 { shares[k] * precisions[k].1 * (-0.5 * distance).exp() } else { 0.0 }
            });
            let each = densities.iter().sum::<f64>().max(1e-200).recip();
            counts.iter_mut().zip(densities).for_each(|(count, density)| *count += density * each);
            let weight = (densities[0] * precisions[0].0 + densities[1] * precisions[1].0) * each;
            for (i, first) in effect.regressors.iter().enumerate() {
                step[i] += weight * first * residual;
                let products = information[i * size..=i * size + i].iter_mut().zip(effect.regressors);
                products.for_each(|(sum, second)| *sum += weight * first * second);
            }
        }
        if !cholesky::factor(&mut information, size) {
            break;
        }
        cholesky::solve(&information, &mut step);
        coefficients.iter_mut().zip(step).for_each(|(coefficient, step)| *coefficient += step);
        shares = counts.map(|count| count / effects.len() as f64);
    }
    Some(coefficients)
}

/// Where the effects are densest, each with a kernel a little wider than its standard error.
fn mode(effects: &[Effect<'_>], typical_variance: f64) -> f64 {
    const PLACES: usize = 24;
    let widths: Vec<f64> = effects.iter().map(|effect| (effect.variance + typical_variance / 4.0).sqrt()).collect();
    let density = |place: f64| -> f64 {
        let kernel =
            |(effect, width): (&Effect<'_>, &f64)| (-0.5 * ((effect.value - place) / width).powi(2)).exp() / width;
        effects.iter().zip(&widths).map(kernel).sum()
    };
    let values = || effects.iter().map(|effect| effect.value);
    let places = (0..PLACES).filter_map(|at| quantile(values(), (at as f64 + 0.5) / PLACES as f64));
    places.map(|place| (place, density(place))).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |best| best.0)
}
