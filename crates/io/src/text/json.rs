//! JSON Lines: an object on each line. Its keys are the columns, and lists and objects inside it are left out.

use std::fmt;
use std::io::{BufRead, BufReader, Cursor, Read};

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::typed::{Lines, Malformed, Needed, header, is_remark, push_line};
use crate::limits;

/// The keys and values of one object, in their order. A value that is not wanted is null.
struct Record<F>(F);

impl<'de, F: Fn(&str) -> bool> Visitor<'de> for Record<F> {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let value =
                if self.0(&key) { map.next_value()? } else { map.next_value().map(|IgnoredAny| Value::Null)? };
            entries.push((key, value));
        }
        Ok(entries)
    }
}

fn record(line: &[u8], is_wanted: impl Fn(&str) -> bool) -> serde_json::Result<Vec<(String, Value)>> {
    let mut parser = serde_json::Deserializer::from_slice(line);
    let entries = parser.deserialize_map(Record(is_wanted))?;
    parser.end().map(|()| entries)
}

/// The records of `file` as text. The columns are the keys that occur in `head`, its first lines.
pub(super) fn open(head: &[u8], file: impl Read + Send + 'static, needed: Needed) -> impl Read + Send + 'static {
    const MOST_KEYS: usize = 1000;
    let mut keys = Vec::<String>::new();
    for (key, value) in head.split(|&byte| byte == b'\n').filter_map(|line| record(line, |_| true).ok()).flatten() {
        if keys.len() < MOST_KEYS && !value.is_array() && !value.is_object() && !keys.contains(&key) {
            keys.push(key);
        }
    }
    let (header, mut file, mut line, mut number) =
        (header(keys.iter().map(String::as_str)), BufReader::new(file), Vec::new(), 0);
    let rows = Lines::new(move |out: &mut Vec<u8>| {
        number += 1;
        let malformed = |cause| Malformed { line: Some(number), cause };
        line.clear();
        let read = file.by_ref().take(limits::LINE_BYTES as u64).read_until(b'\n', &mut line);
        if read.map_err(|cause| malformed(cause.to_string()))? == 0 {
            return Ok(());
        }
        if !is_remark(&line) {
            let is_wanted = |key: &str| needed.get().is_none_or(|needed| needed.iter().any(|&at| keys[at] == key));
            let entries = record(&line, is_wanted).map_err(|cause| {
                let cause = cause.to_string().replace(" at line 1 ", " at ");
                malformed(format!("this is not JSON Lines, with one whole object on each line ({cause})"))
            })?;
            for (column, key) in keys.iter().enumerate() {
                out.extend((column > 0).then_some(b'\t'));
                match entries.iter().find(|entry| entry.0 == *key).map(|entry| &entry.1) {
                    None | Some(Value::Null) => {}
                    Some(Value::String(text)) => push_line(out, text),
                    Some(other) => push_line(out, &other.to_string()),
                }
            }
        }
        out.push(b'\n');
        Ok(())
    });
    Cursor::new(header).chain(rows)
}
