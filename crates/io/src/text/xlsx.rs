//! Turns a worksheet into tab-separated text with one line for each of its rows.

use std::io::{Cursor, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::{push_integer, push_number};
use crate::memory::Growth;
use crate::message::message;
use crate::output::push_text;
use crate::words::listed;
use crate::{Message, Setting, limits};

/// The size of a worksheet in Excel. A cell beyond it is a sign of damage.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// How much a sheet looks like data, as opposed to a page of remarks.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Content {
    #[default]
    Nothing,
    List,
    Words,
    Numbers,
}

#[derive(Default)]
pub(super) struct Sheet {
    content: Content,
    pub name: String,
    pub text: Vec<u8>,
    pub note: Option<Message>,
}

/// The `wanted` sheet, or else the first visible one that holds a table.
pub(super) fn read_sheet(bytes: Vec<u8>, wanted: Option<&str>) -> Result<Sheet, String> {
    let mut workbook = Workbook::new(Cursor::new(bytes))
        .map_err(|cause| format!("this is a damaged xlsx workbook, or a zip archive that needs unpacking ({cause})"))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = listed(sheets.iter().map(|sheet| &sheet.name));
    let note = (wanted.is_none() && sheets.len() > 1)
        .then(|| message![format!("the workbook has the sheets {names} ("), Setting::Sheet, " picks one)"]);
    if let Some(wanted) = wanted {
        let by_name = sheets.iter().find(|sheet| sheet.name.to_lowercase() == wanted.to_lowercase());
        let by_position = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let sheet = by_name.or_else(by_position);
        sheets = vec![sheet.ok_or_else(|| format!("no sheet is called {wanted:?}; there are {names}"))?.clone()];
    } else {
        sheets.retain(|sheet| sheet.visible == SheetVisible::Visible);
    }
    let mut best = Sheet { note, ..Sheet::default() };
    for candidate in sheets {
        let (text, content) = sheet_text(&mut workbook, &candidate.name)?;
        if best.name.is_empty() || content > best.content {
            best = Sheet { name: candidate.name, text, content, ..best };
        }
        if content == Content::Numbers {
            break;
        }
    }
    Ok(best)
}

fn sheet_text(workbook: &mut Workbook, name: &str) -> Result<(Vec<u8>, Content), String> {
    let damaged = |cause: XlsxError| format!("sheet {name} is damaged ({cause})");
    let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    // A sheet leaves out its empty cells, so the rows are padded once the widest is known.
    let mut ragged = Vec::new();
    let mut rows: Vec<(usize, u32)> = Vec::new();
    let (mut margin, mut numbers) = (COLUMNS, 0);
    let (mut width, mut used, mut growth) = (0, 0, Growth::default());
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
        let (row, column) = cell.pos;
        if cell.value == DataRef::Empty && (cell.formula.is_none() || row >= ROWS || column >= COLUMNS) {
            continue;
        }
        if cell.value == DataRef::Empty {
            let cell = format!("cell {}{} of sheet {name}", column_letters(column), row + 1);
            return Err(format!(
                "{cell} is a formula with no stored value; open the workbook in a spreadsheet and save it"
            ));
        }
        if row >= ROWS || column >= COLUMNS || (row as usize + 1) < rows.len() {
            return Err(format!("sheet {name} is damaged (a cell is out of place)"));
        }
        rows.resize(row as usize + 1, (ragged.len(), 0));
        let (end, filled) = &mut rows[row as usize];
        if column < *filled {
            return Err(format!("sheet {name} is damaged (a cell is out of order)"));
        }
        (width, used) = (width.max(column + 1), used + usize::from(*filled == 0));
        // The text twice over, and a number for each cell, however empty.
        let cells = used * width as usize;
        let fits = limits::check_cells(used, width as usize).and_then(|()| growth.reach(2 * ragged.len() + 8 * cells));
        fits.map_err(|cause| format!("sheet {name}, which reaches column {}: {cause}", column_letters(width - 1)))?;
        ragged.resize(ragged.len() + (column - filled.saturating_sub(1)) as usize, b'\t');
        push_cell(&mut ragged, &cell.value);
        margin = margin.min(column);
        numbers += usize::from(matches!(cell.value, DataRef::Int(_) | DataRef::Float(_)));
        (*end, *filled) = (ragged.len(), column + 1);
        if ragged.len() as u64 > limits::TABLE_BYTES {
            return Err(format!("sheet {name} holds more than {} GiB, which is the limit", limits::TABLE_BYTES >> 30));
        }
    }
    let (mut text, mut start) = (Vec::with_capacity(ragged.len() + rows.len()), 0);
    for (end, filled) in rows {
        if filled > 0 {
            text.extend_from_slice(&ragged[start + margin as usize..end]);
            text.resize(text.len() + (width - filled) as usize, b'\t');
        }
        text.push(b'\n');
        start = end;
    }
    let content = match width.saturating_sub(margin) {
        0 => Content::Nothing,
        1 => Content::List,
        _ if numbers < 2 || 2 * numbers < used => Content::Words,
        _ => Content::Numbers,
    };
    Ok((text, content))
}

/// `A` for 0 and `AA` for 26.
fn column_letters(column: u32) -> String {
    let before = if column < 26 { String::new() } else { column_letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

fn push_cell(out: &mut Vec<u8>, value: &DataRef) {
    match value {
        DataRef::Empty => {}
        DataRef::Int(number) => push_integer(out, *number),
        DataRef::Float(number) => push_number(out, *number),
        DataRef::Bool(truth) => out.extend_from_slice(if *truth { b"TRUE" } else { b"FALSE" }),
        DataRef::SharedString(text) => push_text(out, text, b'\t'),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => push_text(out, text, b'\t'),
        DataRef::Error(error) => out.extend_from_slice(error.to_string().as_bytes()),
        // Excel's calendar ends with the year 9999.
        DataRef::DateTime(time) if time.is_datetime() && (1.0..2_958_466.0).contains(&time.as_f64()) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            // Writing to a vector cannot fail.
            let _ = write!(out, "{year:04}-{month:02}-{day:02}");
            if (hour, minute, second) != (0, 0, 0) {
                let _ = write!(out, " {hour:02}:{minute:02}:{second:02}");
            }
        }
        DataRef::DateTime(time) => push_number(out, time.as_f64()),
    }
}
