//! Time, measured in ratings.

use absentia_ratings::Ratings;

/// The times that stand for those of a log.
const SAMPLE: usize = 4096;

/// Gives a time its age: the share of the log that came later. That needs no unit, and runs faster when
/// more is happening.
pub(super) struct Clock(Vec<i64>);

impl Clock {
    /// `None` if the log has no times, or most of it has the latest one.
    pub fn of(log: &Ratings) -> Option<Self> {
        let times = log.times()?;
        let mut sample: Vec<i64> = times.iter().copied().step_by(times.len().div_ceil(SAMPLE)).collect();
        sample.sort_unstable();
        (sample[sample.len() / 2] < sample[sample.len() - 1]).then_some(Self(sample))
    }

    pub fn age(&self, time: i64) -> f32 {
        (self.0.len() - self.0.partition_point(|&other| other <= time)) as f32 / self.0.len() as f32
    }
}

/// How many of a user's ratings came after each one, counting half of those at the same time.
pub(super) fn later_ratings(times: &[i64]) -> Vec<f32> {
    let mut order: Vec<(i64, usize)> = times.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| b.cmp(a));
    let (mut later, mut seen) = (vec![0.0; times.len()], 0);
    for tie in order.chunk_by(|a, b| a.0 == b.0) {
        tie.iter().for_each(|&(_, at)| later[at] = seen as f32 + (tie.len() - 1) as f32 / 2.0);
        seen += tie.len();
    }
    later
}

#[cfg(test)]
mod tests {
    #[test]
    fn ratings_at_one_time_share_their_place() {
        assert_eq!(super::later_ratings(&[5, 9, 5, 1]), [1.5, 0.0, 1.5, 3.0]);
    }
}
