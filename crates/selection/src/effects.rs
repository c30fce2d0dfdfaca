//! Random effects of users and items on a function y of the rating: y = b_u + b_i + noise.
//!
//! A row's effect has a normal prior whose mean is linear in the log-odds that the row's cells are rated.
//! Each rating also gets the effects that the *other* ratings give, so that a rated cell is described
//! exactly as an unrated one is.

use crate::frame::{Count, Frame, ITEMS, USERS};

/// The prior precision of the slope of a row's effect in its log-odds.
const SLOPE_PRECISION: f64 = 25.0;
/// Each variance is drawn to its usual share of the total by this many imaginary observations.
const IMAGINARY: f64 = 2.0;
/// The usual variance between rows, as a share of the total.
const USUAL_BETWEEN: f64 = 0.2;

/// The effects of one side.
#[derive(Default)]
pub(crate) struct Effects {
    /// The posterior mean for each row.
    pub of_row: Vec<f64>,
    /// For each rating, that of its row if the rating is left out.
    pub left_out: Vec<f32>,
    /// The effect of a row with no ratings, of which nothing else is known.
    pub stranger: f64,
    /// τ²: the variance of the effects about their prior mean.
    pub between: f64,
    /// The variance of y within a row, less the columns' effects.
    pub within: f64,
}

impl Effects {
    /// The effects of the users and of the items on `y`, which has a value for each level.
    pub fn fit(frame: &Frame, y: &[f64], rounds: usize) -> [Self; 2] {
        let mut items = Self::given(frame, ITEMS, y, &vec![0.0; frame.levels.len()]);
        let mut users = Self::default();
        for _ in 0..rounds {
            users = Self::given(frame, USERS, y, &items.left_out);
            items = Self::given(frame, ITEMS, y, &users.left_out);
        }
        [users, items]
    }

    /// The posterior variance of the effect of a row with so many ratings.
    pub fn variance(&self, rated: f64) -> f64 {
        1.0 / (1.0 / self.between + rated / self.within)
    }

    /// The precision of the mean of so many ratings, as a measure of their row's prior mean.
    pub fn precision(&self, rated: f64) -> f64 {
        rated / (rated * self.between + self.within)
    }

    fn given(frame: &Frame, side: usize, y: &[f64], columns: &[f32]) -> Self {
        let (rows, counts) = (frame.rows(side), &frame.counts[side]);
        let residuals = || frame.levels.iter().zip(columns).map(|(&v, &b)| y[usize::from(v)] - f64::from(b));
        let mut squares = 0.0;
        let sums = frame.sums(side, |at| {
            let residual = y[usize::from(frame.levels[at])] - f64::from(columns[at]);
            squares += residual * residual;
            residual
        });
        let seen = counts.iter().zip(&sums).filter(|(count, _)| count.rated > 0.0);
        let seen: Vec<Seen> = seen.map(|(&count, sum)| Seen::new(count, *sum)).collect();
        let (mut effects, prior) = Self::learn(&seen, squares);

        let imaginary = effects.within / effects.between;
        let posterior = |count: Count, sum: f64| {
            let per_rating = 1.0 / (imaginary + count.rated);
            ((imaginary * prior.at(count.log_odds()) + sum) * per_rating, per_rating)
        };
        let without_one = |(count, &sum): (&Count, &f64)| {
            if count.rated > 0.0 { posterior(count.less_one(), sum) } else { (0.0, 0.0) }
        };
        let others: Vec<(f64, f64)> = counts.iter().zip(&sums).map(without_one).collect();
        let left_out = |(&row, residual): (&u32, f64)| {
            let (with_all, per_rating) = others[row as usize];
            (with_all - per_rating * residual) as f32
        };
        effects.left_out = rows.iter().zip(residuals()).map(left_out).collect();
        effects.of_row = counts.iter().zip(&sums).map(|(&count, &sum)| posterior(count, sum).0).collect();
        effects.stranger = prior.at(prior.range.0);
        effects
    }

    /// The two variances and the prior mean, by the method of moments.
    fn learn(seen: &[Seen], squares: f64) -> (Self, Line) {
        let sum = |term: &dyn Fn(&Seen) -> f64| seen.iter().map(term).sum::<f64>();
        let (ratings, rows) = (sum(&|row| row.rated).max(1.0), seen.len() as f64);
        let total = (squares / ratings - (sum(&|row| row.rated * row.mean) / ratings).powi(2)).max(1e-6);
        let inside = (squares - sum(&|row| row.rated * row.mean * row.mean)).max(0.0);
        let within = (inside + IMAGINARY * (1.0 - USUAL_BETWEEN) * total) / (ratings - rows + IMAGINARY);
        let mut effects = Self { within, between: USUAL_BETWEEN * total, ..Self::default() };
        let mut prior = Line::default();
        for _ in 0..2 {
            prior = Line::through(seen, &effects);
            let weight = |row: &Seen| effects.precision(row.rated).powi(2);
            let excess = |row: &Seen| (row.mean - prior.at(row.log_odds)).powi(2) - within / row.rated;
            let found = (sum(&|row| weight(row) * excess(row)) / sum(&weight)).max(1e-3 * total);
            effects.between = (rows * found + IMAGINARY * USUAL_BETWEEN * total) / (rows + IMAGINARY);
        }
        (effects, prior)
    }
}

/// A row that has ratings.
struct Seen {
    rated: f64,
    mean: f64,
    /// That of the row as any one of its ratings finds it.
    log_odds: f64,
}

impl Seen {
    fn new(count: Count, sum: f64) -> Self {
        Self { rated: count.rated, mean: sum / count.rated, log_odds: count.less_one().log_odds() }
    }
}

/// The prior mean of an effect, which is level beyond the `range` of log-odds that was seen.
#[derive(Default)]
struct Line {
    intercept: f64,
    slope: f64,
    range: (f64, f64),
}

impl Line {
    fn through(seen: &[Seen], effects: &Effects) -> Self {
        let Some(first) = seen.first() else {
            return Self::default();
        };
        let (mut sums, mut range) = ([0.0; 5], (first.log_odds, first.log_odds));
        for row in seen {
            let (weight, x) = (effects.precision(row.rated), row.log_odds);
            let terms = [1.0, x, row.mean, x * x, x * row.mean];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            range = (range.0.min(x), range.1.max(x));
        }
        let [weight, x, y, xx, xy] = sums;
        let slope = (xy - x * y / weight) / ((xx - x * x / weight).max(0.0) + SLOPE_PRECISION);
        Self { intercept: (y - slope * x) / weight, slope, range }
    }

    fn at(&self, log_odds: f64) -> f64 {
        self.intercept + self.slope * log_odds.clamp(self.range.0, self.range.1)
    }
}
