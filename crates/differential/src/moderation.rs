//! Empirical Bayes moderation of the features' variances (Smyth 2004).
//!
//! Each variance has a scaled inverse χ² prior on d₀ degrees of freedom. The log of its scale s₀² is
//! piecewise linear in the rank of the feature's level, and linear in its share of gaps. Both are fitted
//! by their likelihood, since s² / s₀² follows an F distribution.

use crate::linear::Residual;
use absentia_numeric::cholesky;
use absentia_numeric::stats::median;
use statrs::function::beta::ln_beta;

/// The trend has a knot for this many features, and at most `MOST_KNOTS`.
const FEATURES_PER_KNOT: usize = 100;
const MOST_KNOTS: usize = 6;
/// The range in which d₀ is sought.
const PRIOR_DF: [f64; 2] = [0.5, 1000.0];
/// ln d₀ has a standard normal prior around the log of this. Without it, a few dozen features whose
/// variances happen to be alike would be thought to share one.
const USUAL_DF: f64 = 4.0;

/// The features' variances after moderation.
pub(crate) struct Moderated {
    /// d₀.
    pub prior_df: f64,
    /// Each feature's posterior variance, on d₀ more degrees of freedom than its own.
    pub variances: Vec<f64>,
}

/// A place between 0 and `knots − 1`, as the two knots around it with their shares.
type Blend = [(usize, f64); 2];

/// Spreads `values` evenly by rank over so many knots. Equal values share a place.
fn blends(values: &[f64], knots: usize) -> Vec<Blend> {
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut blends, mut below) = (vec![[(0, 1.0), (0, 0.0)]; values.len()], 0);
    for equal in order.chunk_by(|a, b| a.0 == b.0) {
        let place = (below as f64 + equal.len() as f64 / 2.0) / order.len() as f64 * (knots - 1) as f64;
        let blend = [(place as usize, 1.0 - place.fract()), ((place as usize + 1).min(knots - 1), place.fract())];
        equal.iter().for_each(|&(_, at)| blends[at] = blend);
        below += equal.len();
    }
    blends
}

/// A feature with residual degrees of freedom.
struct Observation {
    variance: f64,
    df: f64,
    regressors: [(usize, f64); 3],
}

fn scale(trend: &[f64], regressors: &[(usize, f64); 3]) -> f64 {
    regressors.iter().map(|&(at, value)| trend[at] * value).sum::<f64>().exp()
}

/// Moderates the variances of features with these residuals and shares of gaps. `None` if no feature
/// has residual degrees of freedom.
pub(crate) fn moderate(residuals: &[Residual], gap_shares: &[f64]) -> Option<Moderated> {
    let replicated = || residuals.iter().filter(|residual| residual.df > 0);
    let variance = |residual: &Residual| residual.squares / residual.df as f64;
    // Values that are equal but for rounding say nothing about the noise.
    let rounding = |residual: &Residual| (1e-8 * residual.level).powi(2).max(1e-200);
    let typical = median(replicated().filter(|&residual| variance(residual) > rounding(residual)).map(variance))
        .or_else(|| replicated().map(rounding).reduce(f64::max))?;

    let knots = (replicated().count() / FEATURES_PER_KNOT).clamp(1, MOST_KNOTS);
    let levels: Vec<f64> = residuals.iter().map(|residual| residual.level).collect();
    let regressors = |([low, high], &gaps): (Blend, &f64)| [low, high, (knots, if knots > 1 { gaps } else { 0.0 })];
    let regressors: Vec<_> = blends(&levels, knots).into_iter().zip(gap_shares).map(regressors).collect();
    let observations: Vec<Observation> = (residuals.iter().zip(&regressors))
        .filter(|(residual, _)| residual.df > 0 && (variance(residual) > rounding(residual)))
        .map(|(residual, &regressors)| Observation {
            variance: variance(residual) / typical,
            df: residual.df as f64,
            regressors,
        })
        .collect();

    let (mut trend, mut prior_df) = (vec![0.0; knots + 1], USUAL_DF);
    for _ in 0..3 {
        (0..3).for_each(|_| improve_trend(&mut trend, &observations, prior_df));
        prior_df = best_prior_df(&trend, &observations);
    }
    // The others cannot lend more than they have.
    let pooled: usize = replicated().map(|residual| residual.df).sum();
    let prior_df = prior_df.min((pooled - pooled / replicated().count()) as f64).max(PRIOR_DF[0]);
    let posterior = |(residual, regressors): (&Residual, _)| {
        (prior_df * typical * scale(&trend, regressors) + residual.squares) / (prior_df + residual.df as f64)
    };
    Some(Moderated { prior_df, variances: residuals.iter().zip(&regressors).map(posterior).collect() })
}

/// One step of Fisher scoring, under a weak prior that keeps empty stretches of the trend at zero.
fn improve_trend(trend: &mut [f64], observations: &[Observation], prior_df: f64) {
    const PRECISION: f64 = 0.01;
    let size = trend.len();
    let mut information: Vec<f64> = (0..size * size).map(|at| PRECISION * f64::from(at % (size + 1) == 0)).collect();
    let mut step: Vec<f64> = trend.iter().map(|value| -PRECISION * value).collect();
    for &Observation { variance, df, ref regressors } in observations {
        let ratio = variance / scale(trend, regressors);
        let (score, weight) = ((ratio - 1.0) / (prior_df + df * ratio), (prior_df + df + 2.0).recip());
        for &(i, first) in regressors {
            step[i] += 0.5 * df * prior_df * score * first;
            for &(j, second) in regressors {
                information[i * size + j] += 0.5 * df * prior_df * weight * first * second;
            }
        }
    }
    if cholesky::factor(&mut information, size) {
        cholesky::solve(&information, &mut step);
        trend.iter_mut().zip(step).for_each(|(value, step)| *value += step.clamp(-2.0, 2.0));
    }
}

/// The most probable d₀, by golden-section search on its logarithm.
fn best_prior_df(trend: &[f64], observations: &[Observation]) -> f64 {
    let scaled: Vec<_> = observations.iter().map(|o| (o.df, o.df * o.variance / scale(trend, &o.regressors))).collect();
    let mut counts = vec![0.0; scaled.iter().map(|&(df, _)| df as usize + 1).max().unwrap_or(0)];
    scaled.iter().for_each(|&(df, _)| counts[df as usize] += 1.0);
    let likelihood = |ln_df: f64| {
        let prior_df = ln_df.exp();
        let constant =
            |(df, count): (usize, &f64)| count * (df as f64 * ln_df + 2.0 * ln_beta(df as f64 / 2.0, prior_df / 2.0));
        let misfit = scaled.iter().map(|(df, squares)| (df + prior_df) * (1.0 + squares / prior_df).ln());
        -misfit.sum::<f64>()
            - counts.iter().enumerate().skip(1).map(constant).sum::<f64>()
            - (ln_df - USUAL_DF.ln()).powi(2)
    };
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let [mut near, mut far] = PRIOR_DF.map(f64::ln);
    let mut best = near + GOLDEN * (far - near);
    let mut highest = likelihood(best);
    for _ in 0..12 {
        let tried = near + GOLDEN * (best - near);
        match likelihood(tried) {
            found if found > highest => (far, best, highest) = (best, tried, found),
            _ => (near, far) = (far, tried),
        }
    }
    best.exp()
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::random::uniform_at;

    /// A χ² variable on an even number of degrees of freedom.
    fn chi_square(df: u64, seed: u64, at: u64) -> f64 {
        (0..df / 2).map(|part| -2.0 * (1.0 - uniform_at(seed, at * df + part)).ln()).sum()
    }

    #[test]
    fn recovers_the_prior_and_its_trend() {
        let truth = |at: u64| (-(at as f64) / 5000.0).exp();
        let feature = |at: u64| {
            let variance = truth(at) * 6.0 / chi_square(6, 1, at);
            Residual { level: at as f64, squares: variance * chi_square(4, 2, at), df: 4 }
        };
        let mut residuals: Vec<Residual> = (0..10_000).map(feature).collect();
        for at in [1000, 9000] {
            residuals[at] = Residual { squares: 0.0, df: 0, ..residuals[at] };
        }
        let found = moderate(&residuals, &vec![0.0; 10_000]).unwrap();
        assert!((found.prior_df - 6.0).abs() < 0.5, "{}", found.prior_df);
        assert!([1000, 9000].iter().all(|&at| (found.variances[at] / truth(at as u64) - 1.0).abs() < 0.08));
    }
}
