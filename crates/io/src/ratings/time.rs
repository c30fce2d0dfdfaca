//! Timestamps: numbers in any unit, or dates, which become seconds since 1970.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time as Clock};
use jiff::fmt::temporal::DateTimeParser;
use jiff::fmt::{rfc2822, strtime};

use crate::message::message;
use crate::text::{Cell, Column, Numbers, Value};
use crate::words::quoted;
use crate::{Error, Message, Setting};

/// Reads one time: a date as seconds since 1970, or a number as it is. `format` is in the notation of `strftime`.
pub fn read_time(text: &str, format: Option<&str>) -> Result<f64, Error> {
    let read = |format| Time::read(Value::Text(text.trim().as_bytes()), format, &Numbers::default());
    let time = read(format).or_else(|| read(None)).filter(|time| time.day_first != UNKNOWN);
    let refusal = |cause| Error::Usage(format!("{} {cause}; write it like 2024-02-01", quoted(text)));
    let Time { day_first, month_first } = time.ok_or_else(|| refusal("is not a date"))?;
    let is_ambiguous = (day_first - month_first).abs() > 0.0;
    if is_ambiguous { Err(refusal("could have the day or the month first")) } else { Ok(day_first.max(month_first)) }
}

/// A rating without a time counts as the earliest.
const UNKNOWN: f64 = f64::NEG_INFINITY;

/// A time read with the day first and with the month first. They differ for dates like `01/02/2024`, and one is
/// NaN for dates like `13/02/2024`.
#[derive(Clone, Copy)]
pub(super) struct Time {
    day_first: f64,
    month_first: f64,
}

impl Time {
    fn certain(time: f64) -> Self {
        Self { day_first: time, month_first: time }
    }

    /// Reads `cell`, by `format` if there is one.
    #[inline]
    pub fn read(cell: Value, format: Option<&str>, numbers: &Numbers) -> Option<Self> {
        if let Some(time) = format.and_then(|format| formatted(&cell.text(), format)) {
            return Some(Self::certain(time));
        }
        if let (Value::Text(text), None) = (cell, format)
            && let Some(time) = iso_date(text).filter(|_| !numbers.is_named_missing(text))
        {
            return Some(Self::certain(time));
        }
        match numbers.value(cell) {
            Cell::Missing => Some(Self::certain(UNKNOWN)),
            _ if format.is_some() => None,
            Cell::Number(time) => Some(Self::certain(time)),
            Cell::Word => date(&cell.text()).or_else(|| large_number(&cell.text()).map(Self::certain)),
        }
    }
}

/// A number too large to be anything but a time, whichever decimal mark the ratings have.
fn large_number(cell: &[u8]) -> Option<f64> {
    match Numbers::default().cell(cell) {
        Cell::Number(number) if number >= 1e7 => Some(number),
        _ => None,
    }
}

pub(super) fn looks_like_time(cell: &[u8]) -> bool {
    large_number(cell).is_some() || (cell.len() > 5 && date(cell).is_some())
}

fn seconds(time: DateTime) -> f64 {
    time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs_f64()
}

fn instant(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

fn formatted(cell: &[u8], format: &str) -> Option<f64> {
    let parts = strtime::parse(format, cell).ok()?;
    parts.to_timestamp().map(instant).or_else(|_| parts.to_datetime().map(seconds)).ok()
}

/// A date of ISO 8601 with its dashes, which most logs have, and so is tried first.
#[inline]
fn iso_date(cell: &[u8]) -> Option<f64> {
    static PARSER: DateTimeParser = DateTimeParser::new();
    let [_, _, _, _, b'-', _, _, b'-', _, _, clock @ ..] = cell else { return None };
    match clock.iter().fold(false, |found, byte| found | matches!(byte, b'Z' | b'z' | b'+' | b'-')) {
        true => PARSER.parse_timestamp(cell).map(instant).ok(),
        false => PARSER.parse_datetime(cell.strip_suffix(b" UTC").unwrap_or(cell)).map(seconds).ok(),
    }
}

fn date(cell: &[u8]) -> Option<Time> {
    const WORDY: [&str; 9] = [
        "%b %d, %Y",
        "%B %d, %Y",
        "%d %b %Y",
        "%d %B %Y",
        "%d-%b-%y",
        "%d-%b-%Y",
        "%m %d, %Y",
        "%a %b %d %T %Y",
        "%a %b %d %T %z %Y",
    ];
    let text = str::from_utf8(cell).ok()?;
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    numeric_date(text).or_else(|| {
        let time = (text.parse().map(instant).ok())
            .or_else(|| text.parse().map(seconds).ok())
            .or_else(|| WORDY.iter().find_map(|format| formatted(text.as_bytes(), format)))
            .or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).map(instant).ok());
        time.map(Time::certain)
    })
}

/// Three numbers in any usual order, and perhaps a time of day without a zone.
fn numeric_date(text: &str) -> Option<Time> {
    let (day, clock) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let mut parts = day.trim_end_matches(',').splitn(3, ['-', '/', '.']);
    let (first, second, third) = (parts.next()?, parts.next()?, parts.next()?);
    let clock = match clock {
        "" => Clock::midnight(),
        _ if clock.contains(['Z', 'z', '+', '-']) => return None,
        _ => clock.parse().ok().or_else(|| {
            let formats = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"];
            formats.iter().find_map(|format| Clock::strptime(format, clock).ok())
        })?,
    };
    let at = |year: &str, month: &str, day: &str| {
        let year = match (year.len(), year.parse().ok()?) {
            (2, year @ ..69) => year + 2000,
            (2, year) => year + 1900,
            (4, year) => year,
            _ => return None,
        };
        Some(seconds(Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()?.to_datetime(clock)))
    };
    if first.len() == 4 {
        return at(first, second, third).map(Time::certain);
    }
    match (at(third, second, first), at(third, first, second)) {
        // Those who write dates with points put the day first.
        (Some(day_first), _) if day.contains('.') => Some(Time::certain(day_first)),
        (None, None) => None,
        (day_first, month_first) => {
            Some(Time { day_first: day_first.unwrap_or(f64::NAN), month_first: month_first.unwrap_or(f64::NAN) })
        }
    }
}

/// A column of times.
#[derive(Default)]
pub(super) struct Times {
    day_first: Vec<f64>,
    /// `None` while it would equal `day_first`.
    month_first: Option<Vec<f64>>,
}

impl Times {
    /// The times of a column in which each is a number or missing.
    pub fn of_numbers(column: &Column, numbers: &Numbers) -> Option<Self> {
        let is_dated = column.len() > 0 && numbers.value(column.get(0)) == Cell::Word;
        let read = |cell: Value| match numbers.value(cell) {
            Cell::Number(time) => time,
            Cell::Missing => UNKNOWN,
            Cell::Word => f64::NAN,
        };
        let times = (!is_dated).then(|| column.map(read)).filter(|times| !times.iter().any(|time| time.is_nan()))?;
        Some(Self { day_first: times, month_first: None })
    }

    #[inline]
    pub fn push(&mut self, time: Time) {
        if self.month_first.is_some() || time.month_first != time.day_first {
            self.month_first.get_or_insert_with(|| self.day_first.clone()).push(time.month_first);
        }
        self.day_first.push(time.day_first);
    }

    pub fn append(&mut self, other: &Self) {
        if self.month_first.is_some() || other.month_first.is_some() {
            let more = other.month_first.as_ref().unwrap_or(&other.day_first);
            self.month_first.get_or_insert_with(|| self.day_first.clone()).extend_from_slice(more);
        }
        self.day_first.extend_from_slice(&other.day_first);
    }

    /// The times as whole numbers, in millionths if any has a fraction, or why the column cannot be trusted.
    pub fn finish(self) -> Result<Vec<i64>, Message> {
        let valid = |times: &[f64]| !times.iter().any(|time| time.is_nan());
        let times = match self.month_first {
            None if self.day_first.iter().all(|&time| time == UNKNOWN) => Vec::new(),
            None => self.day_first,
            Some(month_first) => match (valid(&self.day_first), valid(&month_first)) {
                (true, false) => self.day_first,
                (false, true) => month_first,
                (true, true) if same_order(&self.day_first, &month_first) => self.day_first,
                (true, true) => {
                    let cause = "the dates could have the day or the month first (say which, as in ";
                    return Err(message![cause, Setting::TimeFormat.to("%d/%m/%Y"), ")"]);
                }
                (false, false) => {
                    let cause = "some dates have the day first and others the month (";
                    return Err(message![cause, Setting::TimeColumn.to("none"), " ignores them)"]);
                }
            },
        };
        let has_fractions = times.iter().any(|&time| time.abs() < 1e18 && time != time as i64 as f64);
        let in_millionths = has_fractions && times.iter().all(|&time| time == UNKNOWN || time.abs() < 9e12);
        let times = if in_millionths { times.into_iter().map(|time| (time * 1e6).round()).collect() } else { times };
        Ok(absentia_ratings::Columns::whole_times(times))
    }
}

fn same_order(first: &[f64], second: &[f64]) -> bool {
    let mut pairs = Vec::from_iter(first.iter().zip(second));
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(b.0));
    pairs.is_sorted_by(|a, b| a.1 <= b.1)
}
