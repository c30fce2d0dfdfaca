//! The model file, which the command and Python share: a header, the model in postcard, and a
//! checksum. `docs/model-file.md` gives the layout and the rules for changing it.

use crate::Error;
use absentia_io::Output;
use serde::{Serialize, de::DeserializeOwned};
use std::io::{BufReader, Read, Write};
use std::path::Path;

/// The version of the model file that this release writes.
pub const FORMAT_VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"ABSENTIA";
const HEADER: usize = 13;
/// The CRC-32 of any bytes that end with their own CRC-32.
const RESIDUE: u32 = 0x2144_df1c;

/// A model that can be saved in, and loaded from, the model file.
pub trait ModelFile: Serialize + DeserializeOwned {
    /// The byte that says which kind of model a file holds.
    const KIND: u8;

    /// Writes the file to `writer`, without holding a copy of it.
    fn write_to(&self, writer: impl Write) -> Result<(), Error> {
        let mut summed = Summed::new(writer);
        let mut buffered = std::io::BufWriter::new(&mut summed);
        let header = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &[Self::KIND]].concat();
        let body = buffered
            .write_all(&header)
            .and_then(|()| postcard::to_io(self, &mut buffered).map_err(std::io::Error::other)?.flush());
        drop(buffered);
        let sum = summed.sum.clone().finalize();
        body.and_then(|()| summed.write_all(&sum.to_le_bytes()))
            .map_err(|cause| Error::Data(format!("cannot write the model: {}", summed.failure.unwrap_or(cause))))
    }

    /// The bytes of the file.
    fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes)?;
        Ok(bytes)
    }

    /// Writes the file at `path`, whole or not at all.
    fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let mut output = Output::create(path)?;
        self.write_to(&mut output).map_err(|error| error.about(output.name()))?;
        Ok(output.commit()?)
    }

    /// The model in `bytes`, checked in full.
    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::read_from(bytes)
    }

    /// The model in the file at `path`, which is gzipped if its name ends in `.gz`.
    fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let zipped = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
        let read =
            |file| if zipped { Self::read_from(flate2::read::GzDecoder::new(file)) } else { Self::read_from(file) };
        std::fs::File::open(path).map_err(unreadable).and_then(read).map_err(|error| error.about(path.display()))
    }

    /// The model that `reader` holds, checked in full. The file is never held whole.
    fn read_from(reader: impl Read) -> Result<Self, Error> {
        let mut summed = Summed::new(reader);
        let (mut reader, mut header) = (BufReader::with_capacity(1 << 16, &mut summed), Vec::new());
        (&mut reader).take(HEADER as u64).read_to_end(&mut header).map_err(unreadable)?;
        check_start(&header)?;
        let kind = header.get(HEADER - 1).copied();
        let source = Streamed { reader: &mut reader, held: Vec::new() };
        let model =
            (kind == Some(Self::KIND)).then(|| Self::deserialize(&mut postcard::Deserializer::from_flavor(source)));
        let rest = std::io::copy(&mut reader, &mut std::io::sink());
        drop(reader);
        let (rest, intact) = (summed.failure.map_or(rest, Err).map_err(unreadable)?, summed.sum.finalize() == RESIDUE);
        let name = |kind| if kind == Some(b'R') { "ratings" } else { "matrix" };
        let cause = match model {
            _ if !intact => "the model file is damaged or cut short: its checksum does not match".into(),
            None => format!("this is a {} model, and a {} model is needed", name(kind), name(Some(Self::KIND))),
            Some(Ok(model)) if rest == 4 => return Ok(model),
            Some(_) => "the model file is damaged: its content contradicts itself".into(),
        };
        Err(Error::Data(cause))
    }
}

fn unreadable(cause: std::io::Error) -> Error {
    Error::Data(format!("cannot read the model: {cause}"))
}

fn check_start(bytes: &[u8]) -> Result<(), Error> {
    let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| Error::Data("this is not an Absentia model file".into()))?;
    match rest.first_chunk().map(|version| u32::from_le_bytes(*version)) {
        Some(version) if version > FORMAT_VERSION => Err(Error::Data(format!(
            "the model file has format {version}, from a newer Absentia; this release reads up to format {FORMAT_VERSION}"
        ))),
        _ => Ok(()),
    }
}

/// Feeds postcard from a reader, through one buffer that every vector of the model passes through in turn.
struct Streamed<R> {
    reader: R,
    held: Vec<u8>,
}

impl<'de, R: Read + 'de> postcard::de_flavors::Flavor<'de> for Streamed<R> {
    type Remainder = ();
    type Source = R;

    fn pop(&mut self) -> postcard::Result<u8> {
        let mut byte = [0];
        self.reader.read_exact(&mut byte).map_err(|_| postcard::Error::DeserializeUnexpectedEnd)?;
        Ok(byte[0])
    }

    /// A model owns its data, so it never borrows from the file.
    fn try_take_n(&mut self, _: usize) -> postcard::Result<&'de [u8]> {
        Err(postcard::Error::WontImplement)
    }

    /// The buffer grows with the bytes that are there, not with the length that the file claims.
    fn try_take_n_temp<'a>(&'a mut self, len: usize) -> postcard::Result<&'a [u8]>
    where
        'de: 'a,
    {
        self.held.clear();
        let read = (&mut self.reader).take(len as u64).read_to_end(&mut self.held);
        if read.is_ok_and(|read| read == len) { Ok(&self.held) } else { Err(postcard::Error::DeserializeUnexpectedEnd) }
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Sums what passes through, and keeps the cause of a failure, which postcard would drop.
struct Summed<T> {
    inner: T,
    sum: crc32fast::Hasher,
    failure: Option<std::io::Error>,
}

impl<T> Summed<T> {
    fn new(inner: T) -> Self {
        Self { inner, sum: crc32fast::Hasher::new(), failure: None }
    }

    fn count(&mut self, bytes: &[u8], passed: std::io::Result<usize>) -> std::io::Result<usize> {
        match passed {
            Ok(len) => self.sum.update(&bytes[..len]),
            Err(cause) if cause.kind() != std::io::ErrorKind::Interrupted => {
                return Err(self.failure.insert(cause).kind().into());
            }
            Err(_) => {}
        }
        passed
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        let passed = self.inner.read(bytes);
        self.count(bytes, passed)
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let passed = self.inner.write(bytes);
        self.count(bytes, passed)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
