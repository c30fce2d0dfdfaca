//! Summaries of a sample. Each skips NaN, and is `None` when nothing is left.

/// The mean.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().filter(|x| !x.is_nan()).fold((0.0, 0usize), |(s, n), x| (s + x, n + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The mean and the mean squared deviation from it.
pub fn mean_variance(values: impl IntoIterator<Item = f64> + Clone) -> Option<(f64, f64)> {
    let centre = mean(values.clone())?;
    Some((centre, mean(values.into_iter().map(|x| (x - centre).powi(2)))?))
}

/// The lowest and the highest.
pub fn extremes(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let widen = |(low, high): (f64, f64), x: f64| (low.min(x), high.max(x));
    Some(values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)).filter(|(low, high)| low <= high)
}

/// The `p` quantile, interpolated linearly between order statistics.
pub fn quantile(values: impl IntoIterator<Item = f64>, p: f64) -> Option<f64> {
    quantile_of(values.into_iter().filter(|x| !x.is_nan()).collect(), p)
}

fn quantile_of(mut values: Vec<f64>, p: f64) -> Option<f64> {
    let position = p.clamp(0.0, 1.0) * values.len().checked_sub(1)? as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    Some(low + position.fract() * (high - low))
}

/// The median.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hand_worked_summaries_skip_nan() {
        let values = [4.0, f64::NAN, 1.0, 2.0, 9.0];
        assert_eq!(mean_variance(values), Some((4.0, 9.5)));
        assert_eq!((median(values), quantile(values, 1.0)), (Some(3.0), Some(9.0)));
        assert_eq!((extremes(values), extremes([f64::NAN])), (Some((1.0, 9.0)), None));
        assert_eq!((mean([f64::NAN]), median([])), (None, None));
    }
}
