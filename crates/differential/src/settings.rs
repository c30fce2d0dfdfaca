//! What to compare, and how.

use crate::{Error, Factor};

/// Whether to remove the samples' offsets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Normalise {
    /// Shift each sample so that the features that appear unchanged line up.
    #[default]
    Auto,
    /// Take the values as they are.
    None,
}

/// Settings of a [`Comparison`](crate::Comparison).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The group against which each other one is tested. By default, one with a control's name, such
    /// as `ctrl`, `wt` or `vehicle`, or else the first by number or alphabet.
    pub reference: Option<String>,
    /// Pairs of groups (B, A) to test in place of that. The effect is B minus A.
    pub contrasts: Vec<(String, String)>,
    /// Whether to remove the samples' offsets.
    pub normalise: Normalise,
}

absentia_numeric::setters!(Settings { reference: Option<String>, contrasts: Vec<(String, String)>, normalise: Normalise });

/// Two groups, by their codes. The effect is `b` minus `a`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pair {
    pub b: usize,
    pub a: usize,
}

/// What controls are called, in lower case and without anything but letters.
const CONTROLS: &str = "baseline before con control controls ctl ctr ctrl dmso healthy igg mock naive normal placebo pre \
    ref reference sham untreated veh vehicle wildtype wt";

/// The letters of a group's name, in lower case.
fn letters(level: &str) -> String {
    level.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}

/// Whether a group has a name that controls usually have, such as `ctrl`, `wt` or `vehicle`.
pub fn is_control(level: &str) -> bool {
    let (letters, words) = (letters(level), || level.split(|c: char| !c.is_alphabetic()));
    CONTROLS.split(' ').any(|name| name == letters || words().any(|word| word.eq_ignore_ascii_case(name)))
}

fn usual_reference(levels: &[String]) -> usize {
    let key = |level: &String| {
        let digits: String = level.chars().filter(|c| c.is_ascii_digit() || *c == '.').collect();
        (!is_control(level), letters(level), digits.parse().unwrap_or(0.0), level.clone())
    };
    let keys: Vec<_> = levels.iter().map(key).collect();
    (0..levels.len()).reduce(|best, at| if keys[at] < keys[best] { at } else { best }).unwrap_or(0)
}

impl Settings {
    /// The pairs of groups to test, each once.
    pub(crate) fn pairs(&self, group: &Factor) -> Result<Vec<Pair>, Error> {
        let levels = group.levels();
        let code = |level: &String| {
            levels.iter().position(|known| known == level).ok_or_else(|| Error::UnknownGroup {
                column: group.name().into(),
                level: level.clone(),
                levels: levels.to_vec(),
            })
        };
        let a = self.reference.as_ref().map_or_else(|| Ok(usual_reference(levels)), code)?;
        if self.contrasts.is_empty() {
            return Ok((0..levels.len()).filter(|&b| b != a).map(|b| Pair { b, a }).collect());
        }
        let mut pairs = Vec::new();
        for (b, a) in &self.contrasts {
            let pair = Pair { b: code(b)?, a: code(a)? };
            if pair.a == pair.b {
                return Err(Error::SameGroup(a.clone()));
            }
            if !pairs.contains(&pair) {
                pairs.push(pair);
            }
        }
        Ok(pairs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_reference_is_a_control_or_else_comes_first_in_order() {
        assert_eq!(usual_reference(&["dementia".into(), "Healthy donors".into()]), 1);
        let chosen =
            |levels: &[&'static str]| levels[usual_reference(&Vec::from_iter(levels.iter().map(|&x| x.into())))];
        assert_eq!(
            [chosen(&["KO", "Wild-type"]), chosen(&["B", "A"]), chosen(&["day 10", "day 2"])],
            ["Wild-type", "A", "day 2"]
        );
    }
}
