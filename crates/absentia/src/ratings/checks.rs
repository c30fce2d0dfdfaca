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

/// One value that lies over three times the width of the scale beyond all others is a slip, or a code
/// such as 99 for "not rated".
fn refuse_stray_value(log: &Ratings) -> Result<(), Error> {
    let (scale, levels) = (log.scale(), log.scale().levels());
    let [first, second, .., next_to_last, last] = *levels else {
        return Ok(());
    };
    if log.len() < 4 * levels.len() {
        // Too few ratings to show a scale.
        return Ok(());
    }
    let ends = [(last, scale.max(), [first, next_to_last]), (first, scale.min(), [second, last])];
    for (level, extreme, [low, high]) in ends {
        let is_far = (level - level.clamp(low, high)).abs() > 3.0 * (high - low);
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
            "{found} of its pairs are in the log, where chance would put {expected}, so its items were not randomly assigned; `ratings survey` draws pairs to ask about"
        )));
    }
    Ok(())
}
