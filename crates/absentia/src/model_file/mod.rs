//! The model file, which the command and Python share: a header, a manifest with named arrays, and a
//! checksum. `docs/reference/model-file.md` gives the layout and the rules for changing it.

mod body;
mod format1;
mod summed;
mod tree;

use crate::{Control, Error, matrix, ratings};
use absentia_io::Output;
use absentia_numeric::packed::Vector;
use body::Manifest;
use serde::{Serialize, de::DeserializeOwned};
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;
use summed::Summed;

/// The version of the model file that this release writes.
pub const FORMAT_VERSION: u32 = 2;
const MAGIC: &[u8; 8] = b"ABSENTIA";

/// The version of each kind of model whose saved form has changed meaning. Any other is at 1.
const REVISED: [(&str, u32); 2] = [("exposure", 2), ("bayes", 2)];

fn version_of(kind: &str) -> u32 {
    REVISED.iter().find(|(name, _)| *name == kind).map_or(1, |&(_, version)| version)
}

mod sealed {
    /// What the file needs to know of the two types of model.
    pub trait Saved: Sized {
        const FAMILY: &str;
        fn write(&self, writer: &mut dyn std::io::Write) -> Result<(), crate::Error>;
        fn pick(model: super::AnyModel) -> Option<Self>;
    }
}

macro_rules! saved {
    ($family:ident, $variant:ident) => {
        impl sealed::Saved for $family::Model {
            const FAMILY: &str = stringify!($family);

            fn write(&self, writer: &mut dyn Write) -> Result<(), Error> {
                write(writer, Self::FAMILY, self.method().name(), self)
            }

            fn pick(model: AnyModel) -> Option<Self> {
                if let AnyModel::$variant(model) = model { Some(*model) } else { None }
            }
        }

        impl ModelFile for $family::Model {}
    };
}
saved!(ratings, Ratings);
saved!(matrix, Matrix);

/// A model that can be saved in, and loaded from, the model file.
pub trait ModelFile: sealed::Saved + Serialize + DeserializeOwned {
    /// Writes the file to `writer`.
    fn write_to(&self, mut writer: impl Write) -> Result<(), Error> {
        self.write(&mut writer)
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
        Self::load_with(path, &Control::default())
    }

    /// [`load`](Self::load) under a `control`, for an old file whose model has to be fitted again.
    fn load_with(path: impl AsRef<Path>, control: &Control) -> Result<Self, Error> {
        open(path.as_ref(), |reader| read_one(reader, control))
    }

    /// The model that `reader` holds, checked in full.
    fn read_from(mut reader: impl Read) -> Result<Self, Error> {
        read_one(&mut reader, &Control::default())
    }
}

/// The model of a file that may hold either type.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum AnyModel {
    /// A rating model.
    Ratings(Box<ratings::Model>),
    /// A matrix model.
    Matrix(Box<matrix::Model>),
}

impl AnyModel {
    /// The model in the file at `path`, with what was found there in plain words.
    pub fn load(path: impl AsRef<Path>, control: &Control) -> Result<(Self, Vec<String>), Error> {
        open(path.as_ref(), |reader| {
            let content = Content::read(reader)?;
            let format = if matches!(content, Content::Format1(_)) { 1 } else { FORMAT_VERSION };
            let model = content.model(control)?;
            let (method, refit) = match &model {
                Self::Ratings(model) => (model.method().name(), model.migration()),
                Self::Matrix(model) => (model.method().name(), model.migration()),
            };
            let found = format!("Read a model of the method {method}, in format {format}.");
            let lines = std::iter::once(found).chain(refit.map(String::from)).collect();
            Ok((model, lines))
        })
    }

    /// Writes the file to `writer`, in the present format.
    pub fn write_to(&self, writer: impl Write) -> Result<(), Error> {
        match self {
            Self::Ratings(model) => model.write_to(writer),
            Self::Matrix(model) => model.write_to(writer),
        }
    }
}

/// Whether `path` is a file that begins as a model file does.
pub fn is_model_file(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file() && open(path, |reader| reader.read_exact(&mut start).map_err(unreadable)).is_ok() && start == *MAGIC
}

fn write(writer: &mut dyn Write, family: &str, kind: &str, model: &impl Serialize) -> Result<(), Error> {
    let failed = |cause: &dyn std::fmt::Display| Error::Data(format!("cannot write the model: {cause}"));
    let (model, arrays) = tree::split(model).map_err(|cause| failed(&cause))?;
    let (version, release) = (version_of(kind), env!("CARGO_PKG_VERSION").into());
    let manifest = Manifest { family: family.into(), kind: kind.into(), version, release, model };
    let write = || {
        let mut writer = BufWriter::new(Summed::new(writer));
        writer.write_all(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat())?;
        body::write(&mut writer, &manifest, arrays)?;
        writer.into_inner().map_err(std::io::IntoInnerError::into_error)?.close()
    };
    write().map_err(|cause: std::io::Error| failed(&cause))
}

fn open<T>(path: &Path, read: impl FnOnce(&mut dyn Read) -> Result<T, Error>) -> Result<T, Error> {
    let zipped = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
    let read = |mut file| if zipped { read(&mut flate2::read::GzDecoder::new(file)) } else { read(&mut file) };
    std::fs::File::open(path).map_err(unreadable).and_then(read).map_err(|error| error.about(path.display()))
}

fn read_one<M: ModelFile>(reader: &mut dyn Read, control: &Control) -> Result<M, Error> {
    let content = Content::read(reader)?;
    let other = Error::Data(format!("this is a {} model, and a {} model is needed", content.family(), M::FAMILY));
    let model = (content.family() == M::FAMILY).then(|| content.model(control)).transpose()?;
    model.and_then(M::pick).ok_or(other)
}

/// What a file holds between its header and its checksum.
enum Content {
    Format1(Vec<u8>),
    Format2(Manifest, Vec<(String, Vector)>),
}

impl Content {
    fn read(reader: &mut dyn Read) -> Result<Self, Error> {
        let mut reader = BufReader::with_capacity(1 << 16, Summed::new(reader));
        let mut header = Vec::new();
        (&mut reader).take(MAGIC.len() as u64 + 4).read_to_end(&mut header).map_err(unreadable)?;
        let rest =
            header.strip_prefix(MAGIC).ok_or_else(|| Error::Data("this is not an Absentia model file".into()))?;
        let mut tail = Vec::new();
        let body = match rest.try_into().map(u32::from_le_bytes) {
            Ok(version) if version > FORMAT_VERSION => {
                return Err(newer(format!("format {version}"), format!("format {FORMAT_VERSION}")));
            }
            Ok(1) => None,
            _ => Some(body::read(&mut reader)),
        };
        reader.read_to_end(&mut tail).map_err(unreadable)?;
        if !reader.into_inner().is_intact() {
            return Err(Error::Data("the model file is damaged or cut short: its checksum does not match".into()));
        }
        tail.truncate(tail.len().saturating_sub(4));
        match body.transpose().map_err(damaged)? {
            None => Ok(Self::Format1(tail)),
            Some((manifest, arrays)) if tail.is_empty() => Ok(Self::Format2(manifest, arrays)),
            Some(_) => Err(damaged("it goes on after its arrays")),
        }
    }

    fn family(&self) -> &str {
        match self {
            Self::Format1(bytes) => format1::family(bytes),
            Self::Format2(manifest, _) => &manifest.family,
        }
    }

    fn model(self, control: &Control) -> Result<AnyModel, Error> {
        let (Manifest { family, kind, version, release, model }, arrays) = match self {
            Self::Format1(bytes) => return format1::migrate(&bytes, control),
            Self::Format2(manifest, arrays) => (manifest, arrays),
        };
        let is_ratings = family == <ratings::Model as sealed::Saved>::FAMILY;
        let is_known =
            if is_ratings { kind.parse::<ratings::Method>().is_ok() } else { kind.parse::<matrix::Method>().is_ok() };
        if !is_known || version > version_of(&kind) {
            let known = if is_known { format!("version {}", version_of(&kind)) } else { "other kinds".into() };
            return Err(newer(format!("version {version} of {kind:?}, written by release {release:?}"), known));
        }
        let model = match is_ratings {
            true => tree::join(model, arrays).map(AnyModel::Ratings),
            false => tree::join(model, arrays).map(AnyModel::Matrix),
        };
        model.map_err(damaged)
    }
}

fn newer(found: String, known: String) -> Error {
    Error::Data(format!("the model file has {found}, from a newer Absentia; this release reads up to {known}"))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("the model file is damaged: {cause}"))
}

fn unreadable(cause: std::io::Error) -> Error {
    Error::Data(format!("cannot read the model: {cause}"))
}
