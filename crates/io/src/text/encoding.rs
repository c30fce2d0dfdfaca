//! Bytes to text and back, by `encoding_rs` and `chardetng`.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::Fault;
use crate::message::message;
use crate::words::quoted;
use crate::{Error, Message, Setting};

/// How a file stores its text, as far as a byte-order mark or an option says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Storage {
    declared: Option<&'static Encoding>,
    /// The byte-order mark as the file has it.
    pub mark: Vec<u8>,
}

impl Storage {
    pub fn utf8() -> Self {
        Self { declared: Some(UTF_8), mark: Vec::new() }
    }

    /// For a file that begins with `start`. A byte-order mark outranks `label`.
    pub fn new(start: &[u8], label: Option<&str>) -> Result<Self, Error> {
        let named = |label: &str| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::Usage(format!("{label:?} is not a known encoding; try utf-8, windows-1252 or utf-16le"))
            })
        };
        let named = label.map(named).transpose()?;
        let marked = Encoding::for_bom(start);
        Ok(Self {
            declared: marked.map(|(encoding, _)| encoding).or(named),
            mark: start[..marked.map_or(0, |(_, length)| length)].to_vec(),
        })
    }

    fn utf16(&self) -> Option<&'static Encoding> {
        self.declared.filter(|&encoding| encoding == UTF_16LE || encoding == UTF_16BE)
    }

    /// The text of a file without its mark, with UTF-16 turned into UTF-8.
    pub fn reader<'a>(&self, start: &[u8], rest: impl Read + Send + 'a) -> Box<dyn Read + Send + 'a> {
        let bytes = Cursor::new(start[self.mark.len()..].to_vec()).chain(rest);
        match self.utf16() {
            None => Box::new(bytes),
            utf16 => Box::new(DecodeReaderBytesBuilder::new().encoding(utf16).build(bytes)),
        }
    }

    /// The reverse of [`Self::reader`], for whole lines.
    pub fn restore(&self, text: Vec<u8>) -> Vec<u8> {
        let Some(utf16) = self.utf16() else {
            return text;
        };
        let bytes = if utf16 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        String::from_utf8_lossy(&text).encode_utf16().flat_map(bytes).collect()
    }

    /// The decoder for a file in which `samples` occur.
    pub fn decoder<'a>(&self, samples: impl IntoIterator<Item = &'a [u8]>) -> Decoder {
        const SAMPLES: usize = 2000;
        Decoder(self.declared.map_or_else(
            || {
                let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                for sample in samples.into_iter().flat_map(unusual_lines).take(SAMPLES) {
                    detector.feed(sample, false);
                    detector.feed(b"\n", false);
                }
                // The hint of a Western origin keeps a lone `µg` from passing for Chinese.
                detector.guess(Some(b"edu"), Utf8Detection::Allow)
            },
            Encoding::output_encoding,
        ))
    }
}

/// The lines of `text` that are not plain ASCII, from a little before their first other byte.
fn unusual_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const CONTEXT: usize = 32;
    std::iter::from_fn(move || {
        let found = Encoding::ascii_valid_up_to(text);
        let end = memchr::memchr2(b'\n', b'\r', &text[found..]).map_or(text.len(), |at| found + at);
        let line = (found < text.len()).then(|| &text[found.saturating_sub(CONTEXT)..end]);
        text = &text[end..];
        line
    })
}

/// Turns labels into strings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoder(&'static Encoding);

impl Decoder {
    pub fn decode(self, label: &[u8]) -> Result<Cow<'_, str>, Fault> {
        self.0.decode_without_bom_handling_and_without_replacement(label).ok_or_else(|| {
            let (label, name) = (quoted(label), self.0.name());
            Fault::general(message![
                format!("{label} is not valid {name}; name the file's encoding with "),
                Setting::Encoding
            ])
        })
    }

    /// A remark for the summary, unless the text is UTF-8.
    pub fn note(self) -> Option<Message> {
        (self.0 != UTF_8)
            .then(|| message!["the text was read as ", self.0.name(), " (", Setting::Encoding, " sets it)"])
    }
}
