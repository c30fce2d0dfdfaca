//! Each item's average if everyone had answered.

use crate::frame::ITEMS;
use crate::outcome::{Grid, NODES, STEP, add, read};
use crate::{Correction, Interval};
use absentia_numeric::kernels::dot;
use absentia_numeric::parallel::map_blocks;
use absentia_numeric::special::normalise;
use absentia_ratings::Answer;

/// The standard deviation of what an item's own distribution adds to the mean of its unrated cells, as shares
/// of the ratings' standard deviation and of the correction.
const OWN_SHAPE: (f64, f64) = (0.05, 0.1);
/// Selection differs from item to item, which no log shows. This is that error, as a share of the correction.
pub(crate) const OWN_SELECTION: f64 = 0.12;
/// Under an unknown selection, this share of the adjustment to a much-rated item is not made.
const CAUTION: f64 = 0.7;
/// Where people pick items from a catalogue, this share of an item's lead is taken to come from whose taste it drew.
const BY_TASTE: f64 = 0.12;
/// An item's response rate is drawn to the usual one by so many imaginary ratings.
const USUAL_RATINGS: f64 = 5.0;

/// One item's average.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Average {
    /// The item's id.
    pub item: String,
    /// Its number of ratings in the log.
    pub ratings: usize,
    /// The share of those who could have rated it that did.
    pub response_rate: f64,
    /// The mean of its ratings, if it has any.
    pub raw_mean: Option<f64>,
    /// The mean if everyone had answered. The ratings that were given count as they are.
    pub mean: f64,
    /// Its 95% interval, unless the selection is unknown.
    pub interval: Option<Interval>,
    /// The part of `mean` − `raw_mean` that comes from which values get rated. The rest comes from how few
    /// ratings there are, and from how generous their givers are.
    pub selection_shift: f64,
}

/// Sums over an item's ratings, each weighted by how much likelier its value is among the unrated cells.
#[derive(Clone, Default)]
struct Rated {
    values: f64,
    weights: f64,
    squared_weights: f64,
    residuals: f64,
    inverse_odds: f64,
}

/// Sums over the survey's answers about an item.
#[derive(Clone, Default)]
struct Asked {
    count: f64,
    values: f64,
    residuals: f64,
}

/// Functions of μ.
struct Tables {
    rated_mean: Grid,
    unrated_mean: Grid,
    unrated_variance: Grid,
    /// The derivatives of the unrated mean in μ, and in each σ_v.
    slope: Grid,
    derivatives: Vec<Grid>,
    /// The mean of exp(−σ_v) over all the ratings.
    inverse_odds: f64,
}

/// An item's unrated cells.
struct Unrated {
    /// The estimate of their mean, and its variance.
    mean: f64,
    variance: f64,
    /// The variance of one of them.
    noise: f64,
    /// What the selection adds to their mean.
    shift: f64,
}

impl Correction {
    /// The average of every item, best first. The cost follows the ratings and the eligible pairs, never
    /// users × items.
    pub fn averages(&self) -> Vec<Average> {
        let tables = self.tables();
        let (rated, asked) = (self.sum_ratings(&tables), self.sum_answers(&tables));
        let average = |item: usize| self.average(item, &tables, &rated[item], &asked[item]);
        let blocks = map_blocks(rated.len(), 1024, |items| items.map(average).collect::<Vec<_>>());
        let mut averages: Vec<Average> = blocks.into_iter().flatten().collect();
        averages.sort_by(|a, b| b.mean.total_cmp(&a.mean));
        averages
    }

    fn tables(&self) -> Tables {
        let values = self.frame.log.scale().levels();
        let unrated_mean = self.tilted.expect(values);
        let variance = |node: usize| -> f64 {
            self.tilted.shares[node].iter().zip(values).map(|(p, value)| p * (value - unrated_mean[node]).powi(2)).sum()
        };
        let slope =
            |node: usize| (unrated_mean[(node + 1).min(NODES - 1)] - unrated_mean[node.max(1) - 1]) / (2.0 * STEP);
        Tables {
            // Worked out as the unrated mean is, so that without selection the two are equal to the last bit.
            rated_mean: self.outcome.tilted(&vec![0.0; values.len()]).expect(values),
            unrated_mean,
            unrated_variance: std::array::from_fn(|node| variance(node) + f64::MIN_POSITIVE),
            slope: std::array::from_fn(slope),
            derivatives: self.tilted.derivatives(values),
            inverse_odds: dot(&self.frame.shares, &self.tilted.inverse_odds),
        }
    }

    fn sum_ratings(&self, tables: &Tables) -> Vec<Rated> {
        let [users, items] = &self.outcome.effects;
        let mut sums = vec![Rated::default(); items.of_row.len()];
        for (at, rating) in self.frame.log.iter().enumerate() {
            let (sum, level) = (&mut sums[rating.item as usize], self.frame.levels[at]);
            let mean = f64::from(users.left_out[at]) + items.of_row[rating.item as usize];
            let (weight, value) = (self.tilted.ratio(level, mean), f64::from(rating.value));
            sum.values += value;
            sum.weights += weight;
            sum.squared_weights += weight * weight;
            sum.residuals += weight * (value - read(&tables.unrated_mean, mean));
            sum.inverse_odds += self.tilted.inverse_odds[usize::from(level)];
        }
        sums
    }

    fn sum_answers(&self, tables: &Tables) -> Vec<Asked> {
        let mut sums = vec![Asked::default(); self.frame.counts[ITEMS].len()];
        for Answer { user, item, value } in self.selection.survey().within(&self.frame) {
            if let Some(sum) = item.map(|item| &mut sums[item as usize]) {
                sum.count += 1.0;
                sum.values += f64::from(value);
                sum.residuals += f64::from(value) - read(&tables.unrated_mean, self.outcome.mean([user, item]));
            }
        }
        sums
    }

    /// What the item's unrated cells hold.
    fn unrated(&self, item: usize, tables: &Tables, rated: &Rated, asked: &Asked) -> Unrated {
        let mut cells = self.outcome.unrated_cells(&self.frame, item);
        // An item that everyone rated still needs a typical cell, for those who are not in the log.
        add(&mut cells, self.outcome.mean([None, Some(item as u32)]), 1e-4);
        normalise(&mut cells);
        let over_cells = |table: &Grid| dot(table, &cells);
        let (noise, modelled) = (over_cells(&tables.unrated_variance), over_cells(&tables.unrated_mean));
        let shift = modelled - over_cells(&tables.rated_mean);

        // The model's mean moves towards the weighted ratings, towards that of all items, and towards the survey.
        let prior = OWN_SHAPE.0.powi(2) * noise + (OWN_SHAPE.1 * shift).powi(2);
        let effective = rated.weights.powi(2) / rated.squared_weights.max(f64::MIN_POSITIVE);
        let (departure, variance) = update((0.0, prior), rated.residuals / rated.weights, effective, noise);
        let had_choice = f64::from(self.frame.listed.is_none() && self.response_rate().is_none());
        let selected = shift * shift / (shift * shift + 0.01 * noise);
        let by_taste = BY_TASTE * had_choice * selected * (modelled - self.selection.unrated_mean());
        let effect = self.outcome.effects[ITEMS].variance(self.frame.counts[ITEMS][item].rated);
        let variance =
            variance + over_cells(&tables.slope).powi(2) * effect + (OWN_SELECTION * shift).powi(2) + by_taste.powi(2);
        let (departure, left) =
            update((departure - by_taste, variance), asked.residuals / asked.count, asked.count, noise);

        let gradient: Vec<f64> = tables.derivatives.iter().map(over_cells).collect();
        let variance = left + (left / variance.max(f64::MIN_POSITIVE)).powi(2) * self.selection.variance(&gradient);
        let scale = self.frame.log.scale();
        Unrated { mean: (modelled + departure).clamp(scale.min(), scale.max()), variance, noise, shift }
    }

    fn average(&self, item: usize, tables: &Tables, rated: &Rated, asked: &Asked) -> Average {
        let (count, unrated) = (self.frame.counts[ITEMS][item], self.unrated(item, tables, rated, asked));
        let (gaps, rate_error) = match self.response_rate() {
            Some(rate) if count.rated > 0.0 => {
                // An item whose ratings are of the rarely given kind has more people who kept silent.
                let against =
                    (rated.inverse_odds / tables.inverse_odds + USUAL_RATINGS) / (count.rated + USUAL_RATINGS);
                (count.rated * against * (1.0 - rate.mean) / rate.mean, rate.error)
            }
            _ => (count.cells - count.rated, 0.0),
        };
        let answered = asked.count.min(gaps);
        let (silent, everyone) = (gaps - answered, (count.rated + gaps).max(1e-9));
        let raw_mean = (count.rated > 0.0).then(|| rated.values / count.rated);
        let given = rated.values + answered * asked.values / asked.count.max(1.0);
        let mean = if count.cells > 0.0 { (given + silent * unrated.mean) / everyone } else { unrated.mean };
        let variance = silent * (silent * unrated.variance + unrated.noise) / (everyone * everyone)
            + (rate_error * raw_mean.map_or(0.0, |raw| raw - unrated.mean)).powi(2);

        // The model allows for few ratings and for generous raters as if the selection were known. If it is not, an
        // item keeps closer to its raw mean, the more so the more ratings it has.
        let (is_known, effects) = (self.selection.is_bounded() || silent == 0.0, &self.outcome.effects[ITEMS]);
        let caution = f64::from(!is_known) * CAUTION * (1.0 - effects.variance(count.rated) / effects.between);
        let scale = self.frame.log.scale();
        let mean = raw_mean.map_or(mean, |raw| mean + caution * (raw - mean)).clamp(scale.min(), scale.max());
        Average {
            item: self.frame.items().name(item as u32).to_owned(),
            ratings: count.rated as usize,
            response_rate: count.rated / everyone,
            raw_mean,
            mean,
            interval: is_known.then(|| Interval::around(mean, variance).within(scale.min(), scale.max())),
            selection_shift: unrated.shift * gaps / everyone,
        }
    }
}

/// A normal belief, as its mean and variance, after the `observed` mean of `count` values of variance `noise`.
fn update((mean, variance): (f64, f64), observed: f64, count: f64, noise: f64) -> (f64, f64) {
    if count == 0.0 {
        return (mean, variance);
    }
    let gain = count * variance / (count * variance + noise);
    (mean + gain * (observed - mean), (1.0 - gain) * variance)
}
