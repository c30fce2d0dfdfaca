//! Rewriting a file of any release in the present format.

use super::{Content, FORMAT_VERSION, ModelFile, open};
use crate::{Control, Error, matrix, ratings};
use std::io::Write;
use std::path::Path;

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
