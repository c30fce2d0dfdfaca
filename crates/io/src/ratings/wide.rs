//! Ratings as a table with a row for each user and a column for each item.

use absentia_ratings::{Columns, Ids};

use super::RatingsOptions;
use super::records::Records;
use crate::matrix::{self, Purpose};
use crate::message::message;
use crate::text::Input;
use crate::{Error, MatrixOptions, Setting};

pub(super) fn read(input: Input, options: &RatingsOptions) -> Result<Records, Error> {
    let table_options =
        MatrixOptions::default().with_read(options.read.clone()).with_id_column(options.user_column.clone());
    let file = matrix::read(input, &table_options, Purpose::Ratings)?;
    let (table, detected) = (file.matrix, file.detected);
    let refuse = |cause: &str| Error::data(&detected.name, cause);

    let values = table.values();
    let zeros = values.iter().filter(|&&value| value == 0.0).count();
    if !options.implicit && options.read.missing_values.is_empty() && table.missing() == 0 && 2 * zeros > values.len() {
        let (zero, other) = (Setting::MissingValue.to(0), Setting::MissingValue.to("NA"));
        let choices = message![zero, " if 0 means unrated, or ", other, " if it is a rating"];
        return Err(Error::data(&detected.name, message!["most cells are 0 and none is empty; say ", choices]));
    }

    // Ids are numbered as they would be in the same ratings written row by row.
    let intern = |ids: &mut Ids, id: String| match id.as_str() {
        "" => Err(refuse("a row or column of ratings has no label")),
        id => ids.intern(id).map_err(|cause| refuse(&cause.to_string())),
    };
    let (mut columns, mut item_codes) = (Columns::default(), vec![None; table.columns()]);
    for (row, cells) in table.iter_rows().enumerate() {
        if cells.iter().all(|value| value.is_nan()) {
            continue;
        }
        let user = intern(&mut columns.user_ids, table.row_label(row))?;
        for (column, &value) in cells.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let item = match item_codes[column] {
                Some(item) => item,
                None => *item_codes[column].insert(intern(&mut columns.item_ids, table.column_label(column))?),
            };
            columns.users.push(user);
            columns.items.push(item);
            columns.values.push(value as f32);
        }
    }
    Ok(Records { columns, detected, doubt_about_times: None, has_values: true })
}
