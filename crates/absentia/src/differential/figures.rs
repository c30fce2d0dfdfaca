//! The figures of the report.

use super::{Changes, Contrast, DISCOVERY_RATE, Estimate, Factor, ranked, title};
use absentia_differential::{Component, principal_components};
use absentia_numeric::stats::mean;
use absentia_report::{Figure, Series};

/// The palette's colours for what is lower, higher, absent and unchanged.
const COLOURS: [usize; 4] = [0, 1, 2, 7];
/// So many of a contrast's features are named and shown cell by cell.
pub(super) const TOP: usize = 20;
/// Samples are named in a scatter plot, and batches coloured, up to these numbers.
const MOST_NAMED: usize = 30;
const MOST_COLOURS: usize = 10;
const P_BINS: usize = 20;

/// `names` without the words that all of them start or end with, such as a folder or an extension.
fn distinctive(names: &[String]) -> Vec<String> {
    let words: Vec<Vec<&str>> =
        names.iter().map(|name| name.split_inclusive(|c: char| !c.is_alphanumeric()).collect()).collect();
    let shortest = words.iter().map(Vec::len).min().unwrap_or(0);
    let shared = |word: &dyn Fn(&[&str]) -> String| words.iter().all(|own| word(own) == word(&words[0]));
    let head = (0..shortest.saturating_sub(1)).take_while(|&at| shared(&|own| own[at].into())).count();
    let tail = (1..shortest - head).take_while(|&at| shared(&|own| own[own.len() - at].into())).count();
    let kept = |own: &Vec<&str>| own[head..own.len() - tail].concat().trim_end_matches(['.', '_', '-', ' ']).to_owned();
    // Short names are clearer whole.
    if names.iter().all(|name| name.len() <= 12) { names.to_vec() } else { words.iter().map(kept).collect() }
}

/// Draws the tests of a table.
pub(super) struct Figures<'a> {
    changes: &'a Changes,
    /// The samples' short names.
    pub names: Vec<String>,
}

impl<'a> Figures<'a> {
    pub fn new(changes: &'a Changes) -> Self {
        Self { changes, names: distinctive(&changes.samples) }
    }

    fn on_scale(&self, what: &str) -> String {
        if self.changes.scale.is_log() { format!("{what} ({})", self.changes.scale) } else { what.into() }
    }

    pub fn volcano(&self, contrast: &Contrast) -> Figure {
        let Contrast { a, b, .. } = contrast;
        let kind = |own: &Estimate| match own {
            _ if own.q > DISCOVERY_RATE => 3,
            Estimate { absent: true, .. } => 2,
            _ => usize::from(own.effect > 0.0),
        };
        let names =
            [format!("lower in {b}"), format!("higher in {b}"), "seen in one group only".into(), "no discovery".into()];
        let series = [3, 0, 1, 2].into_iter().filter_map(|wanted| {
            let points = contrast.estimates().map(|(_, own)| own).filter(move |own| kind(own) == wanted);
            let series = Series::new(&names[wanted], points.clone().map(|own| -own.p.log10())).colour(COLOURS[wanted]);
            (points.clone().count() > 0).then(|| series.at(points.map(|own| own.effect)))
        });
        let top = ranked(contrast).into_iter().take(TOP).filter(|(_, own)| own.q <= DISCOVERY_RATE);
        Figure::scatter(format!("Volcano plot, {}", title(contrast)), series)
            .x_label(self.on_scale(&format!("{b} minus {a}")))
            .y_label("−log10 p")
            .label_points(top.map(|(row, own)| (self.changes.name(row), own.effect, -own.p.log10())))
            .caption(format!(
                "Each point is a feature, and the coloured ones have q ≤ {DISCOVERY_RATE}. A feature that one group \
                 lacks stands at about the least change that would explain its gaps."
            ))
    }

    pub fn p_values(contrast: &Contrast) -> Figure {
        let values = Series::new("", contrast.estimates().map(|(_, own)| own.p));
        Figure::histogram_over(format!("P-values, {}", title(contrast)), (0.0, 1.0), P_BINS, [values])
            .x_label("p")
            .y_label("share of features")
            .reference("if nothing changed", 1.0 / P_BINS as f64)
            .caption(
                "Changes make a peak at the left, above an even floor. Features with few values may add to the last bar. \
                 A slope or a hump elsewhere suggests a batch or a covariate that the design lacks.",
            )
    }

    pub fn top_features(&self, contrast: &Contrast) -> Figure {
        let changes = self.changes;
        let rows: Vec<usize> = ranked(contrast).into_iter().take(TOP).map(|(row, _)| row).collect();
        let members = |group| (0..self.names.len()).filter(move |&sample| changes.group_of(sample) == group);
        let samples: Vec<usize> = members(&contrast.a).chain(members(&contrast.b)).collect();
        let batch = |sample: usize| changes.batches().map(|batches| batches.codes()[sample]);
        let value = |row: usize, column: usize| {
            let (cells, own) = (changes.comparison.table.row(rows[row]), samples[column]);
            let peers = samples.iter().filter(|&&other| batch(other) == batch(own));
            cells[own] - mean(peers.map(|&other| cells[other])).unwrap_or(f64::NAN)
        };
        let columns = samples.iter().map(|&sample| &self.names[sample]);
        let within = if changes.batches().is_some() { " in the same batch" } else { "" };
        let sides = [&contrast.a, &contrast.b].map(|group| format!("{group} ({})", members(group).count()));
        let names = rows.iter().map(|&row| changes.name(row));
        Figure::signed_map(
            format!("Top features, {}", title(contrast)),
            names,
            columns,
            "difference from the mean",
            value,
        )
        .x_label(sides.join(", then "))
        .caption(format!("Each value as it was tested, less its feature's mean{within}. Grey cells are gaps."))
    }

    /// The first two principal components, by group and then by batch.
    pub fn components(&self) -> Vec<Figure> {
        let components = principal_components(&self.changes.comparison.table, 2);
        let by_group = self.changes.design.group().map(|group| {
            self.scatter(&components, group).caption(
                "Samples that lie close together are alike in the best observed features. A sample that lies \
                 among another group may be mislabelled.",
            )
        });
        let by_batch = self.changes.batches().filter(|batches| batches.levels().len() <= MOST_COLOURS).map(|batches| {
            self.scatter(&components, batches)
                .caption("The same samples by batch. The tests remove each batch's effect.")
        });
        by_group.into_iter().chain(by_batch).collect()
    }

    fn scatter(&self, components: &[Component], factor: &Factor) -> Figure {
        let [first, second] = [0, 1].map(|at| &components[at].scores);
        let series = factor.levels().iter().zip(factor.members()).map(|(level, members)| {
            Series::new(level, members.iter().map(|&at| second[at])).at(members.iter().map(|&at| first[at]))
        });
        let axis = |at: usize| format!("PC{} ({:.0}% of the variance)", at + 1, 100.0 * components[at].share);
        let named = self.names.iter().enumerate().filter(|_| self.names.len() <= MOST_NAMED);
        Figure::scatter(format!("Principal components, by {}", factor.name()), series)
            .x_label(axis(0))
            .y_label(axis(1))
            .label_points(named.map(|(at, name)| (name, first[at], second[at])))
    }

    /// The samples' values before and after normalisation, or just as they are.
    pub fn distributions(&self) -> Vec<Figure> {
        const BOXES: &str = "Each box spans the middle half of a sample's observed values.";
        let Some(offsets) = &self.changes.comparison.offsets else {
            return vec![self.boxes("Values by sample", |_| 0.0).caption(format!("{BOXES} They were not normalised."))];
        };
        let after = "Each sample is shifted so that the unchanged features line up. The boxes need not: a sample with \
                     more gaps lacks its lowest values, and real changes move a box too.";
        vec![
            self.boxes("Values before normalisation", |sample| offsets[sample]).caption(BOXES),
            self.boxes("Values after normalisation", |_| 0.0).caption(after),
        ]
    }

    fn boxes(&self, title: &str, offset: impl Fn(usize) -> f64) -> Figure {
        let (groups, order) = self.by_group();
        let series = order.iter().map(|&(code, sample)| {
            let values = self.changes.comparison.table.column(sample).map(|value| value + offset(sample));
            Series::new(&self.names[sample], values).colour(code)
        });
        Figure::boxes(title, series).legend(groups).y_label(self.on_scale("value"))
    }

    pub fn weights(&self) -> Figure {
        let ((groups, order), weights) = (self.by_group(), &self.changes.comparison.weights);
        let series = groups.iter().enumerate().map(|(code, group)| {
            Series::new(group, order.iter().map(|&(own, sample)| if own == code { weights[sample] } else { f64::NAN }))
        });
        Figure::bars("Sample weights", order.iter().map(|&(_, sample)| &self.names[sample]), series).y_label("weight").caption(
            "A sample with twice the noise variance of the others has half their weight. The weights stay at 1 unless \
             the samples clearly differ.",
        )
    }

    /// The groups' names, and the samples group by group, each after its group's code.
    fn by_group(&self) -> (&'a [String], Vec<(usize, usize)>) {
        let (levels, codes) =
            self.changes.design.group().map(|group| (group.levels(), group.codes())).unwrap_or_default();
        let mut order: Vec<(usize, usize)> = codes.iter().copied().zip(0..).collect();
        order.sort_unstable();
        (levels, order)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_lose_the_words_that_they_share() {
        let short = |names: [&str; 2]| distinctive(&names.map(String::from));
        assert_eq!(short([r"D:\data\2024_wt_1.raw.dia", r"D:\data\2024_ko_12.raw.dia"]), ["wt_1", "ko_12"]);
        assert_eq!(short(["wt_1", "wt_2"]), ["wt_1", "wt_2"]);
        assert_eq!(short(["the same long name"; 2]), ["name", "name"]);
    }
}
