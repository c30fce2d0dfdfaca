//! The one EM loop behind all three missing-data models.

use crate::cells::Cells;
use crate::expectation::Memberships;
use crate::lanes::{LANES, Lanes, row_of};
use crate::maximisation::{Evidence, tabulate};
use crate::missing::{Counts, MissingData, Observation};
use crate::prior::{ValuePrior, item_profiles};
use crate::{MixtureSettings, Priors};
use absentia_numeric::parallel;
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::normalise;
use rayon::prelude::*;

/// A point in parameter space.
#[derive(Clone)]
pub(crate) struct Parameters {
    /// θ_k.
    pub class_weights: Vec<f64>,
    /// ln(β_vdk / g_dk), one row per cell. β is these ratios normalised over the levels.
    pub log_ratios: Vec<Lanes>,
    /// Σ_d ln g_dk.
    pub log_unrated: Vec<f64>,
    pub observation: Observation,
}

/// One run of EM. A step is written beside the current state, so a bad one can be dropped.
pub(crate) struct Em<'a> {
    cells: &'a Cells,
    missing: Box<dyn MissingData>,
    priors: Priors,
    pub prior: ValuePrior,
    pub parameters: Parameters,
    /// The E-step at `parameters`.
    pub memberships: Memberships,
    /// The log posterior at `parameters`, up to a constant.
    pub objective: f64,
    /// The expected number of unrated cells at each level, in the last M-step.
    pub unrated: Vec<f64>,
    trial: Parameters,
    /// Between steps, the memberships before the last one.
    trial_memberships: Memberships,
    /// The steps taken since the momentum was last lost.
    streak: usize,
}

/// How a step finds its parameters.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// Fill in the unrated pairs and count.
    Plain,
    /// Maximise over β given the memberships.
    Direct,
    /// The same, from memberships that were carried further along their last move.
    Extrapolated,
}

impl<'a> Em<'a> {
    /// The memory that a run takes, with the model that it leaves.
    pub fn bytes(users: usize, cells: usize, classes: usize) -> u64 {
        (2 * users as u64 + 3 * cells as u64) * (classes.div_ceil(LANES) * size_of::<Lanes>()) as u64
    }

    /// Starts from a random division of the users, and log-odds of the levels that have this `shape`.
    pub fn start(cells: &'a Cells, settings: &MixtureSettings, shape: &[f64], classes: usize, seed: u64) -> Self {
        let (width, missing) = (classes.div_ceil(LANES), settings.missing.with(settings.priors));
        let blank = |observation| Parameters {
            class_weights: Vec::new(),
            log_ratios: rayon::iter::repeat_n(Lanes::default(), cells.items * cells.levels * width)
                .with_min_len(1 << 14)
                .collect(),
            log_unrated: Vec::new(),
            observation,
        };
        let parameters = blank(missing.start(cells, shape));
        let memberships = divide(cells, classes, seed);
        let mut em = Self {
            cells,
            missing,
            priors: settings.priors,
            prior: ValuePrior::new(cells, &settings.priors, &parameters.observation, width),
            parameters,
            trial: blank(Observation::default()),
            trial_memberships: memberships.clone(),
            memberships,
            objective: f64::NEG_INFINITY,
            unrated: Vec::new(),
            streak: 0,
        };
        em.settle();
        em
    }

    /// Gives the log-odds of the levels another `shape`. The run must [`settle`](Self::settle) next.
    pub fn reshape(&mut self, shape: &[f64]) {
        self.parameters.observation = self.missing.start(self.cells, shape);
        self.prior.item_profiles = item_profiles(self.cells, &self.parameters.observation);
    }

    /// Moves the centre of the prior on β to the current classes, and takes a step under it. The
    /// objective before and after are not comparable.
    pub fn settle(&mut self) {
        if self.priors.centred_count > 0.0 {
            self.prior.recentre(self.cells, &self.memberships.rows);
        }
        let objective = self.try_step(Step::Direct);
        self.accept(objective);
    }

    /// One iteration of plain EM, with no safeguard.
    pub fn plain_step(&mut self) {
        let objective = self.try_step(Step::Plain);
        self.accept(objective);
    }

    /// One iteration with Nesterov's momentum on the memberships. A step that lowers the objective is
    /// dropped, and the momentum with it. Returns false if the momentum overshot, which is no sign of
    /// convergence; without momentum only rounding can lower the objective.
    pub fn accelerated_step(&mut self) -> bool {
        let step = if self.streak > 0 { Step::Extrapolated } else { Step::Direct };
        if step == Step::Extrapolated {
            let momentum = self.streak as f32 / (self.streak as f32 + 3.0);
            self.trial_memberships.extrapolate(&self.memberships, momentum);
        }
        let objective = self.try_step(step);
        if objective >= self.objective {
            self.streak += 1;
            self.accept(objective);
        } else {
            self.streak = 0;
        }
        self.streak > 0 || step == Step::Direct
    }

    /// The parameters, with the rest of the run's memory freed.
    pub fn finish(self) -> Parameters {
        self.parameters
    }

    /// An M-step and an E-step into the trial state. Returns the objective there.
    fn try_step(&mut self, step: Step) -> f64 {
        let (cells, trial) = (self.cells, &mut self.trial);
        let memberships = if step == Step::Extrapolated { &self.trial_memberships } else { &self.memberships };
        let evidence = Evidence {
            cells,
            prior: &self.prior,
            memberships,
            observation: &self.parameters.observation,
            previous: (step == Step::Plain).then_some(&self.parameters.log_ratios),
        };
        let unrated = evidence.estimate(&mut trial.log_ratios);
        trial.observation.clone_from(&self.parameters.observation);
        let counts = Counts { cells, unrated: &unrated };
        self.unrated = counts.totals().map(|(_, unrated)| unrated).collect();
        self.missing.update(&counts, &mut trial.observation);
        let class_count = self.priors.class_count;
        trial.class_weights = memberships.sizes.iter().map(|size| (size + class_count).max(1e-30)).collect();
        normalise(&mut trial.class_weights);

        let classes = trial.class_weights.len();
        let sums = tabulate(cells, &self.prior, &trial.observation, classes, &mut trial.log_ratios);
        let log_weights = trial.class_weights.iter().map(|weight| weight.ln());
        let log_priors = class_count * log_weights.clone().sum::<f64>() + self.missing.log_prior(&trial.observation);
        let shared: Vec<f64> = log_weights.zip(&sums.log_unrated).map(|(weight, unrated)| weight + unrated).collect();
        trial.log_unrated = sums.log_unrated;
        sums.log_terms + log_priors + self.trial_memberships.infer(cells, &trial.log_ratios, &shared)
    }

    fn accept(&mut self, objective: f64) {
        std::mem::swap(&mut self.parameters, &mut self.trial);
        std::mem::swap(&mut self.memberships, &mut self.trial_memberships);
        self.objective = objective;
    }
}

/// Leans each user slightly towards one class, by their rank in generosity blurred with noise. A firm
/// start would let the classes memorise their first members.
fn divide(cells: &Cells, classes: usize, seed: u64) -> Memberships {
    const LEAN: f64 = 0.1;
    let generosity = |user: usize| {
        let rated = cells.of_user(user);
        let levels: f64 = rated.iter().map(|cell| f64::from(cell % cells.levels as u32)).sum();
        let mean = (levels + 0.5) / (rated.len() * cells.levels + 1) as f64;
        (mean + uniform_at(seed, user as u64), user)
    };
    let mut order: Vec<(f64, usize)> = parallel::map_each(cells.users, 1024, generosity);
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let even = (1.0 - LEAN) / classes as f64;
    let row = row_of(&vec![even; classes], 0.0);
    let mut memberships =
        Memberships { rows: row.repeat(cells.users), sizes: vec![even * cells.users as f64; classes] };
    for (rank, &(_, user)) in order.iter().enumerate() {
        let class = rank * classes / cells.users;
        memberships.rows[user * row.len() + class / LANES].0[class % LANES] += LEAN as f32;
        memberships.sizes[class] += LEAN;
    }
    memberships
}
