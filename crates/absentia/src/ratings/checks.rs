//! Mistakes in a log or a survey that would otherwise give a wrong answer quietly.

use super::Ratings;
use crate::Error;
use crate::words::{digits, percent};
use absentia_io::{Message, Setting};
use absentia_ratings::Survey;

/// The log on the scale that it shares with the survey.
pub(crate) fn checked(log: &Ratings, survey: Option<&Ratings>) -> Result<Ratings, Error> {
    refuse_stray_value(log)?;
    let Some(survey) = survey else {
        return Ok(log.clone());
    };
    let about = |error: Error| error.about("the survey");
    let (log, survey) = log.with_survey(survey).map_err(|error| about(error.into()))?;
    refuse_copy_of_log(&log, &survey).map_err(about)?;
    Ok(log)
}

/// Fails unless a list of `top` items can hold any.
pub(super) fn check_top(top: usize) -> Result<(), Error> {
    if top == 0 { Err(Error::Usage("a list has at least 1 item".into())) } else { Ok(()) }
}

/// A value that lies over three times the width of the scale beyond it is a slip, or a code such as 99 for
/// "not rated". So are a few that lie close together there, such as 98 and 99.
fn refuse_stray_value(log: &Ratings) -> Result<(), Error> {
    let (scale, levels) = (log.scale(), log.scale().levels());
    if levels.len() < 4 || log.len() < 4 * levels.len() {
        // Too few ratings to show a scale.
        return Ok(());
    }
    let (first, last) = (levels[0], levels[levels.len() - 1]);
    for above in 1..levels.len() {
        let [lower, upper] = [[first, levels[above - 1]], [levels[above], last]];
        let is_far = upper[0] - lower[1] > 3.0 * (lower[1] - lower[0]).max(upper[1] - upper[0]);
        // The side of the gap that has more levels is the scale.
        let (level, extreme, [low, high]) =
            if 2 * above >= levels.len() { (last, scale.max(), lower) } else { (first, scale.min(), upper) };
        let is_far = is_far && above.max(levels.len() - above) >= 3;
        let stray = (is_far && level == extreme).then(|| log.triples().find(|rating| rating.2 as f32 == level as f32));
        if let Some((user, item, _)) = stray.flatten() {
            let [low, high] = [low, high].map(|value| digits(value, 2));
            let cause = Message::from(format!(
                "user `{user}` gave item `{item}` {level}, far from the other ratings (about {low} to {high}); correct it, or pass "
            ));
            let cause = cause.then(Setting::MissingValue.to(level)).then(", or ").then(Setting::Implicit);
            return Err(Error::Unclear(cause.then(" if the values are counts")));
        }
    }
    Ok(())
}

/// A warning if three or more unused steps set an end of the scale apart. That may be a code such as 9 or −9, and is
/// too near to be refused.
pub(crate) fn doubtful_value(log: &Ratings) -> Option<String> {
    let (levels, counts) = (log.scale().levels(), log.level_counts());
    let used: Vec<usize> = (0..levels.len()).filter(|&level| counts[level] > 0).collect();
    let [first, second, .., next_to_last, last] = used[..] else {
        return None;
    };
    let (end, nearest) = [(last, next_to_last), (first, second)].into_iter().find(|(a, b)| a.abs_diff(*b) > 3)?;
    (log.len() >= 4 * levels.len()).then(|| {
        format!(
            "Warning: no rating lies between {} and {}. If {1} is a code for no answer, read it as a missing value.",
            levels[nearest], levels[end]
        )
    })
}

/// A random pair is in the log about as often as its user's other pairs are.
fn refuse_copy_of_log(log: &Ratings, survey: &Survey) -> Result<(), Error> {
    let (mut found, mut expected) = (0.0, 0.0);
    for (user, item) in survey.answers().iter().filter_map(|answer| answer.user.zip(answer.item)) {
        let row = log.by_user().row(user as usize);
        found += f64::from(row.get(item).is_some());
        expected += row.len() as f64 / log.items().len() as f64;
    }
    let size = survey.answers().len() as f64;
    if found - expected > (0.5 * (size - expected)).max(2.0 * size.sqrt()) {
        let [found, expected] = [found, expected].map(|count| percent(count / size));
        return Err(Error::Data(format!(
            "{found} of its pairs are in the log, where chance would put {expected}, so its items were not randomly assigned; `survey` draws pairs to ask about"
        )));
    }
    Ok(())
}
