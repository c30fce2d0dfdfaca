//! The rating scale, taken from the data.

use crate::Error;

/// The largest size of a rating.
pub(crate) const MAX_VALUE: f64 = 1e9;

absentia_numeric::validated! {
    /// The values that a rating can take.
    ///
    /// Up to [`MAX_LEVELS`](Self::MAX_LEVELS) distinct values are the levels themselves, and unused steps
    /// between evenly spaced ones are filled in, so a level may have no ratings. More make the scale
    /// continuous: it is then grouped into at most ten levels of about equal size, each standing at the
    /// mean of its group.
    #[derive(Debug, Clone, PartialEq)]
    pub struct Scale {
        #[serde(with = "absentia_numeric::packed")]
        levels: Vec<f64>,
        /// A value above `edges[v]` belongs to a level above `v`.
        #[serde(with = "absentia_numeric::packed")]
        edges: Vec<f32>,
        /// The lowest and highest value, when the scale is continuous.
        range: Option<(f64, f64)>,
    }
}

const GROUPS: usize = 10;
const GROUPING_SAMPLE: usize = 200_000;

/// The decimal number that a stored rating was read from: 0.1, not 0.10000000149.
fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(f64::from(value)) + 0.0
}

impl Scale {
    /// The most levels that a scale has: enough for −10 to 10 in whole steps.
    pub const MAX_LEVELS: usize = 21;

    /// The scale of some finite values.
    pub fn of(values: &[f32]) -> Result<Self, Error> {
        let mut seen = vec![*values.first().ok_or(Error::Empty)?];
        for run in values.chunks(256) {
            // Nearly every run holds only values that were seen, which counting shows without a branch.
            let count = |&known: &f32| run.iter().map(|&value| u32::from(value == known)).sum::<u32>();
            if seen.iter().map(count).sum::<u32>() as usize == run.len() {
                continue;
            }
            for &value in run {
                if !seen.contains(&value) {
                    seen.push(value);
                }
            }
            if seen.len() > Self::MAX_LEVELS {
                return Ok(Self::grouped(values));
            }
        }
        Ok(Self::discrete(seen.iter().map(|&value| as_written(value)).collect()))
    }

    fn discrete(mut levels: Vec<f64>) -> Self {
        levels.sort_by(f64::total_cmp);
        if let Some(step) = levels.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min) {
            let steps = |level: f64| (level - levels[0]) / step;
            let last = steps(levels[levels.len() - 1]).round();
            let even = levels.iter().all(|&level| (steps(level) - steps(level).round()).abs() < 1e-6);
            if even && last < Self::MAX_LEVELS as f64 {
                let at = |n: usize| {
                    let used = levels.iter().copied().find(|&level| steps(level).round() == n as f64);
                    used.unwrap_or_else(|| as_written((levels[0] + n as f64 * step) as f32))
                };
                levels = (0..=last as usize).map(at).collect();
            }
        }
        // Halfway between neighbouring floats may round up to the higher one.
        let halfway = |pair: &[f64]| (pair[0].midpoint(pair[1]) as f32).min((pair[1] as f32).next_down());
        Self { edges: levels.windows(2).map(halfway).collect(), levels, range: None }
    }

    fn grouped(values: &[f32]) -> Self {
        let (low, high) = values.iter().fold((values[0], values[0]), |(low, high), &x| (low.min(x), high.max(x)));
        let mut sample: Vec<f32> = values.iter().copied().step_by(values.len().div_ceil(GROUPING_SAMPLE)).collect();
        sample.sort_by(f32::total_cmp);
        let (mut levels, mut edges, mut rest) = (Vec::new(), Vec::new(), &sample[..]);
        while !rest.is_empty() {
            // Ties stay together, and a heavily used value gets a level to itself.
            let size = rest.len().div_ceil(GROUPS - levels.len());
            let last = rest[size - 1];
            let (before, through) = (rest.partition_point(|&x| x < last), rest.partition_point(|&x| x <= last));
            let end = if before > 0 && through - before > size { before } else { through };
            levels.push(rest[..end].iter().map(|&x| f64::from(x)).sum::<f64>() / end as f64);
            edges.extend(rest.get(end).map(|next| next.midpoint(rest[end - 1]).min(next.next_down())));
            rest = &rest[end..];
        }
        let (low, high) = (as_written(low).min(levels[0]), as_written(high).max(levels[levels.len() - 1]));
        Self { levels, edges, range: Some((low, high)) }
    }

    fn validate(&self) -> Result<(), Error> {
        let sound = self.levels.len() == self.edges.len() + 1
            && self.levels.len() <= Self::MAX_LEVELS
            && self.levels.is_sorted_by(|a, b| a < b)
            && self.edges.is_sorted()
            && (-MAX_VALUE..=self.levels[0]).contains(&self.min())
            && (self.levels[self.edges.len()]..=MAX_VALUE).contains(&self.max());
        sound.then_some(()).ok_or(Error::Inconsistent("the scale's levels are out of order"))
    }

    /// The value of each level, rising. There is always at least one.
    #[inline]
    pub fn levels(&self) -> &[f64] {
        &self.levels
    }

    /// The level that `value` belongs to; beyond the scale, the nearest end.
    #[inline]
    pub fn level(&self, value: f32) -> usize {
        self.edges.iter().map(|&edge| usize::from(value > edge)).sum()
    }

    /// The [`level`](Self::level) of each value, in loops that vectorise.
    pub fn levels_of(&self, values: &[f32]) -> Vec<u8> {
        let mut levels = vec![0; values.len()];
        for (levels, values) in levels.chunks_mut(1024).zip(values.chunks(1024)) {
            for &edge in &self.edges {
                levels.iter_mut().zip(values).for_each(|(level, &value)| *level += u8::from(value > edge));
            }
        }
        levels
    }

    /// Whether the levels are groups of a continuous scale.
    pub fn is_continuous(&self) -> bool {
        self.range.is_some()
    }

    /// The lowest rating.
    #[inline]
    pub fn min(&self) -> f64 {
        self.range.map_or(self.levels[0], |range| range.0)
    }

    /// The highest rating.
    #[inline]
    pub fn max(&self) -> f64 {
        self.range.map_or(self.levels[self.levels.len() - 1], |range| range.1)
    }

    /// The value on the scale that is closest to `value`.
    #[inline]
    pub fn nearest(&self, value: f64) -> f64 {
        match self.range {
            Some((low, high)) => value.clamp(low, high),
            None => self.levels[self.level(value as f32)],
        }
    }

    /// The first level that counts as rating an item highly: the top quarter of the scale, so 4 and
    /// more for stars or half stars.
    pub fn high_level(&self) -> usize {
        let (low, high) = (self.levels[0], self.levels[self.levels.len() - 1]);
        self.levels.partition_point(|&level| level < high - 0.250_001 * (high - low))
    }

    /// How many of `values` fall in each level.
    pub fn counts(&self, values: impl IntoIterator<Item = f32>) -> Vec<usize> {
        self.counts_of(&Vec::from_iter(values))
    }

    /// [`counts`](Self::counts) for a slice, in loops that vectorise.
    pub fn counts_of(&self, values: &[f32]) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        counts[0] = values.len();
        for values in values.chunks(4096) {
            for (level, &edge) in self.edges.iter().enumerate() {
                let above = values.iter().map(|&value| u32::from(value > edge)).sum::<u32>() as usize;
                (counts[level], counts[level + 1]) = (counts[level] - above, counts[level + 1] + above);
            }
        }
        counts
    }

    /// The scale that covers both this one and `values`, or an error if they are on another scale.
    ///
    /// A log may lack values that people do not volunteer, so the others may reach lower, down to 1
    /// or the mirror image of the top. They may go higher or finer only where the log is too plain
    /// to show its scale.
    pub fn covering(&self, values: &[f32], log_size: usize) -> Result<Self, Error> {
        let Ok(other) = Self::of(values) else {
            return Ok(self.clone());
        };
        let (span, sure) = (self.max() - self.min(), log_size >= 100 && self.levels.len() > 1);
        let slack = if self.is_continuous() { 0.25 * span } else { 0.0 };
        let too_high = other.max() > if sure { self.max() + slack } else { self.max().max(5.0) + span };
        let floor = if self.min() > 1.0 { self.min().min(0.0) } else { self.min() - slack };
        let too_low = other.min() < if sure { floor } else { floor.min(-self.max()) };
        let stays_low = values.len() >= 30 && self.levels.len() > 2 && other.max() < self.min() + 0.5 * span;
        let mismatch = || Error::OtherScale { expected: self.to_string(), found: other.to_string() };
        if too_high
            || too_low
            || (stays_low && (!self.is_continuous() || other.max() < self.levels[self.levels.len() / 2]))
        {
            return Err(mismatch());
        }
        if let Some((low, high)) = self.range {
            return Ok(Self { range: Some((low.min(other.min()), high.max(other.max()))), ..self.clone() });
        }
        let off_grid = |&level: &f64| (self.min()..self.max()).contains(&level) && !self.levels.contains(&level);
        if other.is_continuous() || (sure && self.levels.len() > 3 && other.levels.iter().any(off_grid)) {
            return Err(mismatch());
        }
        let both: Vec<f32> = self.levels.iter().chain(&other.levels).map(|&level| level as f32).collect();
        Self::of(&both).ok().filter(|scale| !scale.is_continuous()).ok_or_else(mismatch)
    }
}

impl std::fmt::Display for Scale {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (low, high, levels) = (self.min() as f32, self.max() as f32, self.levels.len());
        match self.range {
            Some(_) => write!(f, "continuous from {low} to {high}"),
            None if levels == 1 => write!(f, "only {low}"),
            None => write!(f, "{low} to {high} in {levels} levels"),
        }
    }
}
