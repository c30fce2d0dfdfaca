//! Opens a file or standard input, unpacks it, and hands out its text whole or in blocks of records.

mod blocks;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use memchr::memrchr2;

use super::Storage;
use super::gzip::Members;
use super::typed::{Malformed, Needed, is_remark};
use crate::error::{Fault, count_lines};
use crate::memory::Growth;
use crate::message::message;
use crate::{Error, Message, ReadOptions, Separator, Setting, limits};

/// What to read. A path converts into this, and the path `-` is standard input.
#[derive(Clone, Debug)]
pub enum Source {
    /// A file, or `-`.
    Path(PathBuf),
    /// The content of a file, already in memory.
    Bytes {
        /// What messages call it.
        name: String,
        /// The content.
        bytes: Vec<u8>,
    },
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

/// Files that people mistake for tables of text, by their first bytes.
const FOREIGN: [(&[u8], &str); 8] = [
    (b"\xd0\xcf\x11\xe0", "an old or password-protected Excel workbook; save it as plain xlsx or CSV"),
    (b"ARROW1\0", "an Arrow or Feather file; export it as Parquet or CSV"),
    (b"\x89HDF", "an HDF5 file; export it as CSV"),
    (b"\x93NUMPY", "a NumPy file; export it as CSV"),
    (b"%PDF-", "a PDF, not a table"),
    (b"BZh91AY", "compressed with bzip2; unpack it first"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
];

/// So much is read to show the layout, or more if the lines are long.
const HEAD_BYTES: usize = 256 << 10;

type Reader = Box<dyn Read + Send>;

/// An open file.
pub(crate) struct Input {
    /// What messages call it.
    pub name: String,
    pub storage: Storage,
    /// The separator, if an option or the container fixes it.
    pub separator: Option<Separator>,
    /// The worksheet, if the file is a workbook.
    pub sheet: Option<String>,
    /// What the text was made from, unless the file is text.
    pub container: Option<&'static str>,
    /// Whether the container has names for its columns, and tells a null from an empty text.
    pub has_header: bool,
    pub notes: Vec<Message>,
    /// Text that has been read and not yet handed out.
    pub text: Vec<u8>,
    /// Whether `text` reaches the end of the file.
    pub complete: bool,
    reader: Reader,
    needed: Needed,
    #[cfg(feature = "parquet")]
    parquet: Option<super::parquet::Table>,
    /// The line on which `text` starts.
    line: u64,
}

impl Input {
    /// Opens `source` and reads its [head](Self::read_head), or only the header of a Parquet file.
    pub fn open(source: Source, options: &ReadOptions) -> Result<Self, Error> {
        let mut seekable = None;
        let (name, mut reader): (String, Reader) = match source {
            Source::Bytes { name, bytes } => (name, Box::new(Cursor::new(bytes))),
            Source::Path(path) if path == Path::new("-") => ("standard input".into(), Box::new(io::stdin())),
            Source::Path(path) => {
                let name = path.display().to_string();
                let file = File::open(&path).map_err(|cause| Error::io(&name, cause))?;
                seekable = file.try_clone().ok().filter(|_| path.is_file());
                (name, Box::new(file))
            }
        };
        let mut start = Vec::new();
        read_more(&mut reader, &mut start, 8, &name)?;
        if start.starts_with(b"\x1f\x8b") {
            (reader, seekable) = (Box::new(Members::new(Cursor::new(std::mem::take(&mut start)).chain(reader))), None);
            read_more(&mut reader, &mut start, 8, &name)?;
        }
        if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(Error::data(&name, format!("this is {what}")));
        }
        let storage = Storage::new(&start, options.encoding.as_deref())?;
        let mut input = Self::new(name, storage.reader(&start, reader), storage);
        input.separator = options.separator;
        if start.starts_with(b"PK\x03\x04") {
            input.open_workbook(options.sheet.as_deref())?;
        } else if start.starts_with(b"PAR1\x15") {
            return input.open_parquet(seekable).map(|()| input);
        }
        input.read_head()?;
        let letters = input.text.split(|&byte| byte == b'\n').skip_while(|line| is_remark(line)).flatten();
        let mut letters = letters.filter(|byte| !byte.is_ascii_whitespace());
        match (letters.next(), letters.next()) {
            (Some(b'{'), Some(b'"')) => input.open_json()?,
            (Some(b'['), Some(b'{')) => {
                return Err(Error::data(
                    &input.name,
                    "this is a JSON list; write it as JSON Lines, an object on each line",
                ));
            }
            _ => {}
        }
        Ok(input)
    }

    fn new(name: String, reader: Reader, storage: Storage) -> Self {
        Self {
            name,
            reader,
            storage,
            separator: None,
            sheet: None,
            container: None,
            has_header: false,
            notes: Vec::new(),
            text: Vec::new(),
            complete: false,
            needed: Needed::default(),
            #[cfg(feature = "parquet")]
            parquet: None,
            line: 1,
        }
    }

    /// Goes on with `reader`, which gives the content of a container as tab-separated text.
    #[cfg(any(feature = "json", feature = "parquet", feature = "xlsx"))]
    fn convert(&mut self, container: &'static str, reader: Reader, has_header: bool) {
        (self.container, self.reader, self.has_header) = (Some(container), reader, has_header);
        (self.storage, self.separator, self.complete) = (Storage::utf8(), Some(Separator::Tab), false);
        self.line = u64::from(!has_header);
    }

    /// The rest of a binary file.
    #[cfg(any(feature = "parquet", feature = "xlsx"))]
    fn bytes(&mut self) -> Result<Vec<u8>, Error> {
        let (mut bytes, mut growth) = (Vec::new(), Growth::default());
        while read_more(&mut self.reader, &mut bytes, 8 << 20, &self.name)? > 0 {
            growth.reach(2 * bytes.len()).map_err(|cause| Error::data(&self.name, cause))?;
        }
        Ok(bytes)
    }

    #[cfg(not(all(feature = "json", feature = "parquet", feature = "xlsx")))]
    fn lacks(&self, feature: &str) -> Result<(), Error> {
        Err(Error::data(&self.name, format!("reading this file needs the `{feature}` feature of absentia-io")))
    }

    fn open_workbook(&mut self, _wanted: Option<&str>) -> Result<(), Error> {
        #[cfg(not(feature = "xlsx"))]
        return self.lacks("xlsx");
        #[cfg(feature = "xlsx")]
        {
            let sheet =
                super::xlsx::read_sheet(self.bytes()?, _wanted).map_err(|cause| Error::data(&self.name, cause))?;
            self.convert("xlsx", Box::new(Cursor::new(sheet.text)), false);
            self.notes.extend(sheet.note);
            (self.name, self.sheet) = (format!("{} (sheet {})", self.name, sheet.name), Some(sheet.name));
            Ok(())
        }
    }

    /// Parquet is read from its end, so what is not a plain file is held in memory.
    fn open_parquet(&mut self, _seekable: Option<File>) -> Result<(), Error> {
        #[cfg(not(feature = "parquet"))]
        return self.lacks("parquet");
        #[cfg(feature = "parquet")]
        {
            let table = match _seekable {
                Some(file) => super::parquet::Table::open(file),
                None => super::parquet::Table::open(bytes::Bytes::from(self.bytes()?)),
            };
            let table = table.map_err(|cause| malformed(&self.name, cause))?;
            let (header, rows) = table.text(self.needed.clone());
            self.convert("Parquet", Box::new(rows), true);
            (self.text, self.parquet) = (header, Some(table));
            Ok(())
        }
    }

    fn open_json(&mut self) -> Result<(), Error> {
        #[cfg(not(feature = "json"))]
        return self.lacks("json");
        #[cfg(feature = "json")]
        {
            let (head, rest) = (std::mem::take(&mut self.text), self.take_reader());
            let reader = super::json::open(&head, Cursor::new(head.clone()).chain(rest), self.needed.clone());
            self.convert("JSON Lines", Box::new(reader), true);
            self.read_head()
        }
    }

    /// Reads enough lines to show the layout, unless they are read already.
    pub fn read_head(&mut self) -> Result<(), Error> {
        const LINES: u64 = 201;
        if self.text.is_empty() && !self.complete {
            self.fill(HEAD_BYTES)?;
            let start = &self.text[..self.text.len().min(1024)];
            let controls = start.iter().filter(|&&byte| byte < b' ' && !byte.is_ascii_whitespace());
            if controls.count() > 2 + start.len() / 16 {
                let cause = "this is not a text table; if it is UTF-16 without a byte-order mark, say ";
                return Err(Error::data(&self.name, message![cause, Setting::Encoding.to("utf-16le")]));
            }
        }
        while !self.complete && self.text.len() < limits::LINE_BYTES && count_lines(&self.text) < LINES {
            self.fill(self.text.len())?;
        }
        Ok(())
    }

    /// Whether the last line of `text` is known to be whole.
    pub fn ends_whole(&self) -> bool {
        self.complete || (self.has_header && self.text.ends_with(b"\n"))
    }

    /// Reads up to `bytes` more into `text`.
    fn fill(&mut self, bytes: usize) -> Result<(), Error> {
        self.text.reserve(bytes + 1);
        self.complete = read_more(&mut self.reader, &mut self.text, bytes as u64, &self.name)? < bytes;
        let line_start = memrchr2(b'\n', b'\r', &self.text).map_or(0, |at| at + 1);
        if self.text.len() - line_start >= limits::LINE_BYTES {
            let cause = format!("the line is longer than {} MiB, which is the limit", limits::LINE_BYTES >> 20);
            return Err(self.locate(Fault::at(line_start, cause)));
        }
        Ok(())
    }

    /// Reads the rest of the file into `text`.
    pub fn read_all(&mut self) -> Result<(), Error> {
        let mut growth = Growth::default();
        while !self.complete {
            // The text's buffer doubles, and its numbers take about as much again.
            growth.reach(2 * self.text.len()).map_err(|cause| Error::data(&self.name, cause))?;
            self.fill(8 << 20)?;
            if self.text.len() as u64 > limits::TABLE_BYTES {
                let cause = format!("the table is larger than {} GiB, which is the limit", limits::TABLE_BYTES >> 30);
                return Err(Error::data(&self.name, cause));
            }
        }
        Ok(())
    }

    /// Drops the first `bytes` of `text`, which end with a record.
    pub fn skip(&mut self, bytes: usize) {
        self.line += count_lines(&self.text[..bytes]);
        self.text.drain(..bytes);
    }

    fn take_reader(&mut self) -> Reader {
        std::mem::replace(&mut self.reader, Box::new(io::empty()))
    }

    /// The line on which `text[offset]` stands.
    pub fn line_at(&self, offset: usize) -> u64 {
        self.line + count_lines(&self.text[..offset])
    }

    /// The error for a fault in `text`.
    pub fn locate(&self, fault: Fault) -> Error {
        fault.locate(&self.name, &self.text, self.line)
    }
}

fn read_more(reader: &mut Reader, text: &mut Vec<u8>, bytes: u64, name: &str) -> Result<usize, Error> {
    let failure = |cause: io::Error| match cause.kind() {
        io::ErrorKind::OutOfMemory => Error::data(name, "this would not fit in memory"),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            Error::data(name, format!("the compressed data is damaged or cut short ({cause})"))
        }
        _ => Error::io(name, cause),
    };
    reader
        .take(bytes)
        .read_to_end(text)
        .map_err(|cause| cause.downcast().map_or_else(failure, |it| malformed(name, it)))
}

fn malformed(name: &str, Malformed { line, cause }: Malformed) -> Error {
    Error::Data { file: name.to_owned(), line, cause: cause.into() }
}
