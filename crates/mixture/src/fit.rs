//! From a log to a model: the anchor, the restarts and the stopping rule.

use crate::anchor::Anchor;
use crate::cells::Cells;
use crate::em::Em;
use crate::{Error, Missing, Mixture, MixtureSettings, classes};
use absentia_numeric::Stopping;
use absentia_numeric::random::uniform_at;
use absentia_ratings::{Control, RatingModel, Ratings, StopReason, Survey, Trace};
use absentia_selection::Selection;

/// The steps in which the anchor and the centre of the prior follow the classes, before they are frozen.
const SETTLING_STEPS: usize = 12;
/// Logs of up to this many ratings get three runs by default.
const SMALL_LOG: usize = 200_000;

impl Mixture {
    /// Fits a mixture to `log`. A `survey` of randomly assigned items, matched to it by id, sharpens
    /// the selection estimate, which anchors the missing-data model;
    /// [`Missing::Mar`] has no use for one.
    pub fn fit(
        log: &Ratings,
        survey: Option<&Ratings>,
        settings: &MixtureSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        settings.check()?;
        let log = &Survey::matched(log, survey).map_err(absentia_selection::Error::from)?.0;
        check_size(log, settings.classes.unwrap_or(1))?;
        // Inside the pool, the short parallel phases of an iteration need not wake a thread each.
        rayon::scope(|_| {
            let selection = estimate_selection(log, survey, settings, control)?;
            let classes = match settings.classes {
                Some(classes) => classes,
                None => classes::choose(log, selection.as_ref(), settings, control)?,
            };
            best_run(&Cells::new(log), selection.as_ref(), classes, settings, control)
        })
    }
}

pub(crate) fn estimate_selection(
    log: &Ratings,
    survey: Option<&Ratings>,
    settings: &MixtureSettings,
    control: &Control,
) -> Result<Option<Selection>, Error> {
    let wanted = settings.missing != Missing::Mar;
    Ok(wanted.then(|| Selection::fit(log, survey, control)).transpose()?)
}

/// The memory that fitting so many classes to `log` takes.
pub(crate) fn bytes(log: &Ratings, classes: usize) -> u64 {
    Em::bytes(log.users().len(), log.items().len() * log.scale().levels().len(), classes)
}

fn check_size(log: &Ratings, classes: usize) -> Result<(), Error> {
    let bytes = bytes(log, classes);
    if bytes > MixtureSettings::MAX_BYTES {
        return Err(Error::TooLarge { classes, gigabytes: bytes.div_ceil(1_000_000_000) });
    }
    Ok(())
}

/// The run that ends on the highest objective.
pub(crate) fn best_run(
    cells: &Cells,
    selection: Option<&Selection>,
    classes: usize,
    settings: &MixtureSettings,
    control: &Control,
) -> Result<Mixture, Error> {
    let run = |restart: usize| -> Result<Mixture, Error> {
        let seed = uniform_at(settings.seed, restart as u64).to_bits();
        let mut em = Em::start(cells, settings, selection.map_or(&[], Selection::log_odds), classes, seed);
        let trace = iterate(&mut em, selection, settings, control)?;
        Ok(Mixture::new(&cells.log, settings.missing, em.finish(), selection.cloned(), trace))
    };
    let by_default = if classes > 1 && cells.log.len() <= SMALL_LOG { 3 } else { 1 };
    let mut best = run(0)?;
    for restart in 1..settings.restarts.unwrap_or(by_default) {
        let other = run(restart)?;
        if other.trace().objective.last() > best.trace().objective.last() {
            best = other;
        }
    }
    Ok(best)
}

fn iterate(
    em: &mut Em<'_>,
    selection: Option<&Selection>,
    settings: &MixtureSettings,
    control: &Control,
) -> Result<Trace, Error> {
    if settings.priors.centred_count > 0.0 {
        let mut anchor = selection.filter(|_| settings.priors.anchored).map(Anchor::new);
        for step in 0..SETTLING_STEPS {
            control.step("settling the prior", step, SETTLING_STEPS)?;
            if let Some(anchor) = &mut anchor {
                em.reshape(&anchor.adjust(&em.unrated));
            }
            em.settle();
        }
    }
    let Stopping { max_iter, tol } = settings.stopping()?;
    let mut trace = Trace { objective: Vec::new(), stop: StopReason::MaxIterations };
    for iteration in 0..max_iter {
        control.step("fitting the mixture", iteration, max_iter)?;
        let telling = if settings.accelerate {
            em.accelerated_step()
        } else {
            em.plain_step();
            true
        };
        trace.objective.push(em.objective);
        if telling && trace.settled(tol) {
            trace.stop = StopReason::Converged;
            break;
        }
    }
    Ok(trace)
}
