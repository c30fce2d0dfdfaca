//! Ranges and ticks.

use crate::series::extent;
use crate::svg::shorten;

/// Values beyond this are drawn at the edge, so that a range never overflows.
const LARGEST: f64 = 1e300;

/// The most names that fit along the horizontal axis.
pub(crate) const MOST_NAMES: usize = 40;

/// A range of values, with the labelled places along it.
pub(crate) struct Axis {
    start: f64,
    end: f64,
    log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// A linear axis that covers `values`, with a little room at each end other than zero.
    pub fn linear(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = widened(extent(values).unwrap_or((0.0, 1.0)));
        let room = |end: f64| if end == 0.0 { 0.0 } else { 0.05 * (high - low) };
        Self::between(low - room(low), high + room(high))
    }

    /// A linear axis over exactly this range.
    pub fn between(low: f64, high: f64) -> Self {
        let (start, end) = widened(extent([low, high]).unwrap_or((0.0, 1.0)));
        let step = round_step((end - start) / 7.0);
        let first = (start / step - 1e-9).ceil();
        let ticks = (0..12)
            .map(|index| (first + f64::from(index)) * step)
            .take_while(|value| *value <= end + 1e-9 * step)
            .map(|value| (value, tick_label(value, step)))
            .collect();
        Self { start, end, log: false, ticks }
    }

    /// A logarithmic axis that covers the positive `values`.
    pub fn log(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values.into_iter().map(f64::log10)).unwrap_or((0.0, 1.0));
        let room = (0.05 * (high - low)).max(0.1);
        let (start, end) = (low - room, high + room);
        let multiples: &[f64] = match end - start {
            ..1.2 => &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
            ..3.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let ticks = (start.floor() as i32..=end.ceil() as i32)
            .step_by(((end - start) / 8.0).ceil() as usize)
            .flat_map(|power| multiples.iter().map(move |m| m * 10f64.powi(power)))
            .filter(|value| (start..=end).contains(&value.log10()))
            .map(|value| (value, brief(value)))
            .collect();
        Self { start, end, log: true, ticks }
    }

    /// `count` slots centred on 1, 2, 3..., of which at most `most` carry their name. Slots with no
    /// names are numbered.
    pub fn slots(count: usize, names: &[String], most: usize) -> Self {
        let mut axis = Self::between(0.5, count.max(1) as f64 + 0.5);
        if names.is_empty() {
            return axis.whole_ticks();
        }
        let named = names.iter().take(count).enumerate();
        let shown = if count > most { most / 2 } else { most };
        axis.ticks = named
            .step_by(count.div_ceil(shown).max(1))
            .map(|(index, name)| (index as f64 + 1.0, shorten(name, 32)))
            .collect();
        axis
    }

    /// Keeps the ticks that are whole numbers.
    pub fn whole_ticks(mut self) -> Self {
        self.ticks.retain(|(value, _)| (value - value.round()).abs() < 1e-9);
        for (value, label) in &mut self.ticks {
            *label = tick_label(*value, value.abs().clamp(1.0, 1e3));
        }
        self
    }

    /// The same axis, running the other way.
    pub fn reversed(mut self) -> Self {
        std::mem::swap(&mut self.start, &mut self.end);
        self
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        let value = if self.log { value.log10() } else { value };
        let fraction = (value - self.start) / (self.end - self.start);
        if fraction.is_nan() { 0.0 } else { fraction.clamp(0.0, 1.0) }
    }
}

/// The range, opened up if it is too narrow to divide.
pub(crate) fn widened((low, high): (f64, f64)) -> (f64, f64) {
    let (low, high) = (low.clamp(-LARGEST, LARGEST), high.clamp(-LARGEST, LARGEST));
    let size = low.abs().max(high.abs());
    if size < 1.0 / LARGEST {
        (0.0, 1.0)
    } else if high - low <= 1e-9 * size {
        (low - 0.1 * size, high + 0.1 * size)
    } else {
        (low, high)
    }
}

/// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    let multiple = [1.0, 2.0, 5.0].into_iter().find(|m| m * power >= least);
    multiple.unwrap_or(10.0) * power
}

/// `value` to the digit of `step`.
pub(crate) fn tick_label(value: f64, step: f64) -> String {
    if value.abs() < 1e-6 * step {
        return "0".to_owned();
    }
    let place = (step.log10() + 1e-9).floor();
    if (-5.0..6.0).contains(&place) {
        format!("{value:.*}", (-place).max(0.0) as usize)
    } else {
        let digits = (value.abs().log10().floor() - place).max(0.0) as usize;
        format!("{value:.digits$e}")
    }
}

/// The last digit worth showing of `values`: the third of the largest, or 1 if all are whole.
pub(crate) fn resolution(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let least = match values.clone().all(|value| value.fract() == 0.0) {
        true => 1.0,
        false => 1.0 / LARGEST,
    };
    values.fold(least, |most, value| most.max(value.abs() / 100.0))
}

/// `value` with no trailing zeros.
fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        axis.ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_fall_on_round_numbers() {
        assert_eq!(labels(Axis::linear([0.0, 0.93])), ["0", "0.2", "0.4", "0.6", "0.8"]);
        assert_eq!(labels(Axis::between(-10.0, 10.0)), ["-10", "-5", "0", "5", "10"]);
        assert_eq!(labels(Axis::log([0.009, 180.0])), ["0.01", "0.1", "1", "10", "100"]);
    }

    #[test]
    fn a_log_axis_spaces_ratios_evenly() {
        let axis = Axis::log([1.0, 100.0]);
        assert!((axis.fraction(10.0) - 0.5).abs() < 1e-12);
        assert_eq!(axis.fraction(-1.0), 0.0);
    }
}
