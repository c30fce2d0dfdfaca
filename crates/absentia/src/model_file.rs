//! The model file, which the command and Python share: a header, the model in postcard, and a
//! checksum. `docs/model-file.md` gives the layout and the rules for changing it.

use crate::Error;
use absentia_io::Output;
use serde::{Serialize, de::DeserializeOwned};
use std::io::{Read, Write};
use std::path::Path;

/// The version of the model file that this release writes.
pub const FORMAT_VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"ABSENTIA";
const HEADER: usize = 13;

/// A model that can be saved in, and loaded from, the model file.
pub trait ModelFile: Serialize + DeserializeOwned {
    /// The byte that says which kind of model a file holds.
    const KIND: u8;

    /// Writes the file to `writer`, without holding a copy of it.
    fn write_to(&self, writer: impl Write) -> Result<(), Error> {
        let mut summed = Summed { writer, sum: crc32fast::Hasher::new(), failure: None };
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
        check_start(bytes)?;
        let intact = bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body) == u32::from_le_bytes(**sum));
        let Some((header, payload)) = intact.and_then(|(body, _)| body.split_at_checked(HEADER)) else {
            return Err(Error::Data("the model file is damaged or cut short: its checksum does not match".into()));
        };
        if header[HEADER - 1] != Self::KIND {
            let name = |kind| if kind == b'R' { "ratings" } else { "matrix" };
            return Err(Error::Data(format!(
                "this is a {} model, and a {} model is needed",
                name(header[HEADER - 1]),
                name(Self::KIND)
            )));
        }
        match postcard::take_from_bytes(payload) {
            Ok((model, [])) => Ok(model),
            _ => Err(Error::Data("the model file is damaged: its content contradicts itself".into())),
        }
    }

    /// The model in the file at `path`, which is gzipped if its name ends in `.gz`.
    fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let read = || {
            let unreadable = |cause: std::io::Error| Error::Data(cause.to_string());
            let file = std::fs::File::open(&path).map_err(unreadable)?;
            let zipped = path.as_ref().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
            let mut bytes = Vec::new();
            let mut reader: Box<dyn Read> =
                if zipped { Box::new(flate2::read::GzDecoder::new(file)) } else { Box::new(file) };
            (&mut reader).take(HEADER as u64).read_to_end(&mut bytes).map_err(unreadable)?;
            check_start(&bytes)?;
            reader.read_to_end(&mut bytes).map_err(unreadable)?;
            Self::from_bytes(&bytes)
        };
        read().map_err(|error| error.about(path.as_ref().display()))
    }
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

/// Sums what passes through, and keeps the cause of a failure, which postcard would drop.
struct Summed<W> {
    writer: W,
    sum: crc32fast::Hasher,
    failure: Option<std::io::Error>,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Err(cause) = self.writer.write_all(bytes) {
            return Err(self.failure.insert(cause).kind().into());
        }
        self.sum.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
