//! Lining a table up with the one that a model was fitted on.

use super::model::{Axis, row_sums};
use super::{Matrix, Model, Role};
use crate::Error;
use absentia_io::{Message, Setting};
use std::collections::HashMap;

/// For each row and column that the imputer is given, where it is in the table.
pub(super) struct Alignment {
    pub role: Role,
    pub rows: Vec<Option<usize>>,
    pub columns: Vec<Option<usize>>,
}

/// One axis of the table beside that of the model.
struct Pairing<'a> {
    kind: &'static str,
    model: &'a Axis,
    labels: Option<&'a [String]>,
    len: usize,
}

impl Pairing<'_> {
    /// Both sets of labels, unless a match can only go by position.
    fn both(&self) -> Option<(&[String], &[String])> {
        self.model.labels.as_deref().zip(self.labels).filter(|(ours, theirs)| ours != theirs)
    }

    /// Whether equal labels mean anything. Running numbers would match in any two tables.
    fn is_labelled(&self) -> bool {
        let counts_from = |labels: &[String], first: usize| {
            labels.iter().zip(first..).all(|(label, number)| label.parse() == Ok(number))
        };
        self.labels.is_some()
            && self.model.labels.as_ref().is_some_and(|labels| !counts_from(labels, 0) && !counts_from(labels, 1))
    }

    /// The share of the table's rows or columns that the model has.
    fn known_share(&self) -> f64 {
        let Some((ours, theirs)) = self.both() else {
            return f64::from(self.len == self.model.len());
        };
        let ours: std::collections::HashSet<&String> = ours.iter().collect();
        theirs.iter().filter(|label| ours.contains(label)).count() as f64 / self.len as f64
    }

    fn matched(&self) -> Result<Vec<Option<usize>>, Error> {
        let Some((ours, theirs)) = self.both() else {
            return Ok(self.model.picks());
        };
        fn places(labels: &[String]) -> HashMap<&String, (usize, usize)> {
            let mut places = HashMap::with_capacity(labels.len());
            labels.iter().enumerate().for_each(|(at, label)| places.entry(label).or_insert((at, 0)).1 += 1);
            places
        }
        let (in_model, in_table) = (places(ours), places(theirs));
        let find = |at: usize| match (in_table.get(&ours[at]), in_model[&ours[at]].1) {
            (None, _) => Ok(None),
            (Some(&(place, 1)), 1) => Ok(Some(place)),
            (Some(&(_, here)), there) => Err(Error::Data(format!(
                "the match to the model is ambiguous: the {} label `{}` stands {} here and {} in the model; use labels that are unique",
                self.kind,
                ours[at],
                crate::words::count(here, "time"),
                crate::words::count(there, "time"),
            ))),
        };
        self.model.seen().map(find).collect()
    }

    fn sample(&self) -> String {
        match self.both() {
            Some((ours, theirs)) => format!("{}s like `{}` where the model has `{}`", self.kind, theirs[0], ours[0]),
            None => format!("{} where the model has {}", crate::words::count(self.len, self.kind), self.model.len()),
        }
    }
}

/// Lines `table` up with `model`, in the `wanted` role or else in the one that the labels suggest.
pub(super) fn align(model: &Model, table: &Matrix, wanted: Option<Role>) -> Result<Alignment, Error> {
    let rows = Pairing { kind: "feature", model: &model.rows, labels: table.row_labels(), len: table.rows() };
    let columns =
        Pairing { kind: "sample", model: &model.columns, labels: table.column_labels(), len: table.columns() };
    let (known_rows, known_columns) = (rows.known_share(), columns.known_share());
    let mut wanted = wanted;
    // The model's own cells show that these are its samples, whatever was reordered, dropped or added.
    if wanted.is_none_or(|role| role == Role::Fitted)
        && known_rows > 0.0
        && known_columns > 0.0
        && let (Ok(in_rows), Ok(in_columns)) = (rows.matched(), columns.matched())
    {
        let sums = row_sums(table, &in_rows, &in_columns);
        let same = sums.iter().zip(&model.row_sums).filter(|&(found, &fitted)| *found == Some(fitted)).count();
        if same == sums.len() && model.shape() == (rows.len, columns.len) && !in_columns.contains(&None) {
            return Ok(Alignment { role: Role::Fitted, rows: in_rows, columns: in_columns });
        }
        if 2 * same > sums.iter().flatten().count() && known_columns == 1.0 {
            wanted = wanted.or(Some(Role::NewFeatures));
        }
    }
    let role = match wanted {
        Some(role) => role,
        // Equal sizes are weaker evidence than equal labels, and on both axes they are none.
        None if known_rows > 0.0 && known_columns > 0.0 && !rows.is_labelled() => match columns.is_labelled() {
            true => Role::NewFeatures,
            false => {
                let cause =
                    Message::from("without labels, this table could hold new samples or new features: say which with ");
                return Err(Error::Unclear(cause.then(Setting::New)));
            }
        },
        // Sample names such as `s1` recur by chance; feature names do not.
        None if known_rows >= known_columns.min(0.9) || (known_rows > 0.0 && !columns.is_labelled()) => {
            Role::NewSamples
        }
        None => Role::NewFeatures,
    };
    let every = |count| (0..count).map(Some).collect();
    match role {
        Role::NewSamples if known_rows > 0.0 => {
            Ok(Alignment { role, rows: rows.matched()?, columns: every(columns.len) })
        }
        Role::NewFeatures if known_columns > 0.0 => {
            Ok(Alignment { role, rows: every(rows.len), columns: columns.matched()? })
        }
        _ => Err(Error::Data(format!(
            "the table does not match the model: it has {}, and {}",
            rows.sample(),
            columns.sample()
        ))),
    }
}
