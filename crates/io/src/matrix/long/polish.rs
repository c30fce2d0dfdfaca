//! Sums up the parts of a feature, such as a protein's peptides, by Tukey's median polish, as MSstats does.

/// Of the values that are not NaN. It is taken so often that it must not allocate.
fn median(values: impl Iterator<Item = f64>, scratch: &mut Vec<f64>) -> f64 {
    scratch.clear();
    scratch.extend(values.filter(|value| !value.is_nan()));
    scratch.sort_unstable_by(f64::total_cmp);
    match scratch.len() {
        0 => f64::NAN,
        count => scratch[(count - 1) / 2].midpoint(scratch[count / 2]),
    }
}

/// Each sample's level b_j in the fit of x_ij = a_i + b_j to the logs `parts`, with the a_i centred on zero.
/// Unlike a sum, it does not fall when a part goes undetected. NaN where no part was seen.
pub(super) fn polish(parts: &[Vec<f64>]) -> Vec<f64> {
    const SWEEPS: usize = 10;
    let (mut levels, mut scratch) = (vec![0.0; parts.first().map_or(0, Vec::len)], Vec::new());
    for _ in 0..SWEEPS {
        let offset = |part: &Vec<f64>| median(part.iter().zip(&levels).map(|(x, level)| x - level), &mut scratch);
        let offsets = Vec::from_iter(parts.iter().map(offset));
        let centre = median(offsets.iter().copied(), &mut scratch);
        let mut change = 0f64;
        for (sample, level) in levels.iter_mut().enumerate() {
            let residuals = parts.iter().zip(&offsets).map(|(part, offset)| part[sample] - (offset - centre));
            let next = median(residuals, &mut scratch);
            change = change.max((next - std::mem::replace(level, next)).abs());
        }
        if change < 1e-4 {
            break;
        }
    }
    levels
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_undetected_part_and_a_wild_value_leave_the_levels_alone() {
        let gap = f64::NAN;
        let parts = [vec![20.0, 21.0, 23.0, gap], vec![25.0, gap, 28.0, gap], vec![18.0, 19.0, 30.0, gap]];
        let levels = super::polish(&parts);
        assert!(levels.iter().zip([20.0, 21.0, 23.0]).all(|(a, b)| (a - b).abs() < 0.01), "{levels:?}");
        assert!(levels[3].is_nan());
    }
}
