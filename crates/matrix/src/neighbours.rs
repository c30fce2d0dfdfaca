//! Nearest neighbours (Troyanskaya et al. 2001), as a baseline.

use crate::{Control, Error, Imputer, Matrix, Role, Trace};
use absentia_numeric::gemm::{View, gemm};
use absentia_numeric::stats::mean;
use absentia_numeric::{packed, parallel};

/// The neighbours that are averaged, from among the `CANDIDATES` nearest.
const NEIGHBOURS: usize = 10;
const CANDIDATES: usize = 50;
/// Neighbours are sought among evenly spaced lines: at most so many, and so many cells.
const MOST_DONORS: usize = 6000;
const DONOR_CELLS: usize = 500_000;

absentia_numeric::validated! {
    /// Fills a gap with the mean of the ten nearest features that have that sample, by mean squared
    /// difference. In a table with more samples than features, the neighbours are samples.
    ///
    /// It holds the fitted table.
    #[derive(Debug, Clone, PartialEq)]
    pub struct Neighbours {
        turned: bool,
        /// The mean of the table.
        centre: f64,
        /// The length of a line: a feature or, if `turned`, a sample.
        width: usize,
        /// The lines less the centre, with 0 in their gaps.
        #[serde(with = "packed")]
        values: Vec<f64>,
        /// 1 where a cell is observed.
        #[serde(with = "packed")]
        observed: Vec<u8>,
        #[serde(skip)]
        trace: Trace,
    }
}

impl Neighbours {
    /// Remembers `table`.
    pub fn fit(table: &Matrix) -> Result<Self, Error> {
        let (turned, centre) =
            (table.columns() > table.rows(), mean(table.values().iter().copied()).ok_or(Error::Empty)?);
        let lines = if turned { &table.transposed() } else { table };
        let (values, observed) = split(lines, centre);
        Ok(Self { turned, centre, width: lines.columns(), values, observed, trace: Trace::default() })
    }

    fn validate(&self) -> Result<(), Error> {
        let sound = !self.values.is_empty() && self.values.len().is_multiple_of(self.width);
        (sound && self.observed.len() == self.values.len()).then_some(()).ok_or(Error::Empty)
    }

    /// Fills `lines`. With `new_positions` they are the fitted lines, at other positions across them.
    fn fill_lines(&self, lines: &Matrix, new_positions: bool, control: &Control) -> Result<Matrix, Error> {
        let (count, width) = (self.values.len() / self.width, self.width);
        let donors = Vec::from_iter((0..count).step_by(count.div_ceil((DONOR_CELLS / width).clamp(1000, MOST_DONORS))));
        let own = (!new_positions).then(|| split(lines, self.centre));
        let (values, observed) = own.as_ref().map_or((&self.values, &self.observed), |own| (&own.0, &own.1));
        let cells = |line: usize| line * width..(line + 1) * width;
        // Σ (x − y)² over the cells that both have is one inner product: of (x², −2x, seen) with (seen, y, y²).
        let of_donor = |at: usize| [f64::from(self.observed[at]), self.values[at], self.values[at].powi(2)];
        let of_line = |at: usize| [values[at].powi(2), -2.0 * values[at], f64::from(observed[at])];
        let donor_cells = donors.iter().flat_map(|&donor| cells(donor));
        let donor_terms = Vec::from_iter(donor_cells.clone().flat_map(of_donor));
        let donor_seen = Vec::from_iter(donor_cells.map(|at| f64::from(self.observed[at])));
        let given = |donor: usize, position: usize| match new_positions {
            true => lines[(donor, position)],
            false if self.observed[donor * width + position] == 1 => {
                self.values[donor * width + position] + self.centre
            }
            false => f64::NAN,
        };
        let bands = parallel::map_blocks(lines.rows(), 64, |band| {
            control.check()?;
            let product = |own: Vec<f64>, theirs: &[f64]| {
                let (inner, mut sums) = (own.len() / band.len(), vec![0.0; band.len() * donors.len()]);
                gemm(
                    1.0,
                    View::new(&own, band.len(), inner),
                    View::new(theirs, donors.len(), inner).t(),
                    0.0,
                    &mut sums,
                );
                sums
            };
            let own = band.start * width..band.end * width;
            let squares = product(own.clone().flat_map(of_line).collect(), &donor_terms);
            let shared = product(own.map(|at| f64::from(observed[at])).collect(), &donor_seen);
            let mut filled = Vec::new();
            for ((line, squares), shared) in
                band.clone().zip(squares.chunks(donors.len())).zip(shared.chunks(donors.len()))
            {
                let nearest = nearest(squares, shared);
                let seen = cells(line).filter(|&at| observed[at] == 1);
                let fallback = self.centre + mean(seen.map(|at| values[at])).unwrap_or(0.0);
                let fill = |position: usize| {
                    let known = nearest.iter().map(|&at| given(donors[at], position)).filter(|value| !value.is_nan());
                    mean(known.take(NEIGHBOURS)).unwrap_or(fallback)
                };
                filled.extend(lines.row(line).iter().enumerate().map(|(at, &x)| if x.is_nan() { fill(at) } else { x }));
            }
            Ok(filled)
        });
        let mut filled = lines.clone();
        filled.values_mut().copy_from_slice(&bands.into_iter().collect::<Result<Vec<_>, Error>>()?.concat());
        Ok(filled)
    }
}

fn split(lines: &Matrix, centre: f64) -> (Vec<f64>, Vec<u8>) {
    lines.values().iter().map(|value| if value.is_nan() { (0.0, 0) } else { (value - centre, 1) }).unzip()
}

/// The nearest donors, nearest first, given the sums of squares over the cells `shared` with each.
fn nearest(squares: &[f64], shared: &[f64]) -> Vec<usize> {
    let mut donors =
        Vec::from_iter((0..squares.len()).filter(|&at| shared[at] > 0.0).map(|at| (squares[at] / shared[at], at)));
    let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    if donors.len() > CANDIDATES {
        donors.select_nth_unstable_by(CANDIDATES, order);
        donors.truncate(CANDIDATES);
    }
    donors.sort_unstable_by(order);
    donors.into_iter().map(|donor| donor.1).collect()
}

impl Imputer for Neighbours {
    fn shape(&self) -> (usize, usize) {
        let lines = self.values.len() / self.width;
        if self.turned { (self.width, lines) } else { (lines, self.width) }
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn fill(&self, table: &Matrix, role: Role, control: &Control) -> Result<Matrix, Error> {
        role.check(self.shape(), table)?;
        Ok(match self.turned {
            true => self.fill_lines(&table.transposed(), role == Role::NewFeatures, control)?.transposed(),
            false => self.fill_lines(table, role == Role::NewSamples, control)?,
        })
    }
}
