//! The manifest and the arrays, as one [safetensors](https://docs.rs/safetensors) document.

use super::tree::Array;
use absentia_numeric::packed::Vector;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::{Deserialize, Serialize};
use std::io::{Error, Read, Result, Write};

/// Where the document's metadata holds the manifest.
const KEY: &str = "manifest";

/// What a file says of itself.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// `ratings` or `matrix`.
    pub family: String,
    /// The name of the method.
    pub kind: String,
    /// The version of that kind's saved form.
    pub version: u32,
    /// The release that wrote the file.
    pub release: String,
    /// The model's settings and parameters, with the name of an array in place of each large vector.
    pub model: serde_json::Value,
}

pub fn write(writer: &mut impl Write, manifest: &Manifest, arrays: Vec<Array>) -> Result<()> {
    let mut end = 0;
    let describe = |array: &Array| {
        let data_offsets = (end, end + array.bytes.len());
        end = data_offsets.1;
        let shape = vec![8 * array.bytes.len() / array.dtype.bitsize()];
        (array.name.clone(), TensorInfo { dtype: array.dtype, shape, data_offsets })
    };
    let metadata = [(KEY.to_owned(), serde_json::to_string(manifest)?)].into();
    let header = Metadata::new(Some(metadata), arrays.iter().map(describe).collect()).map_err(Error::other)?;
    let header = serde_json::to_vec(&header)?;
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    arrays.into_iter().try_for_each(|array| writer.write_all(&array.bytes))
}

pub fn read(reader: &mut impl Read) -> Result<(Manifest, Vec<(String, Vector)>)> {
    let mut length = [0; 8];
    reader.read_exact(&mut length)?;
    let mut header = Vec::new();
    reader.take(u64::from_le_bytes(length)).read_to_end(&mut header)?;
    let header: Metadata = serde_json::from_slice(&header)?;
    let manifest = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
    let manifest = serde_json::from_str(manifest.ok_or_else(|| Error::other("it has no manifest"))?)?;
    let mut places = Vec::from_iter(header.tensors());
    places.sort_by_key(|(_, place)| place.data_offsets);
    let array = |(name, place): (String, &TensorInfo)| {
        let (start, end) = place.data_offsets;
        Ok((name, Vector::read(reader, &place.dtype.to_string(), end.saturating_sub(start))?))
    };
    Ok((manifest, places.into_iter().map(array).collect::<Result<_>>()?))
}
