//! The manifest and the arrays, as one [safetensors](https://docs.rs/safetensors) document.

use super::Manifest;
use super::tree::Array;
use safetensors::tensor::{Metadata, TensorInfo};
use std::io::{Error, ErrorKind, Read, Result, Write};

/// Where the document's metadata holds the manifest.
const KEY: &str = "manifest";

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

pub fn read(reader: &mut impl Read) -> Result<(Manifest, Vec<Array>)> {
    let mut length = [0; 8];
    reader.read_exact(&mut length)?;
    let header: Metadata = serde_json::from_slice(&take(reader, u64::from_le_bytes(length))?)?;
    let manifest = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
    let manifest = serde_json::from_str(manifest.ok_or_else(|| Error::other("it has no manifest"))?)?;
    let mut places = Vec::from_iter(header.tensors());
    places.sort_by_key(|(_, place)| place.data_offsets);
    let array = |(name, place): (String, &TensorInfo)| {
        let (start, end) = place.data_offsets;
        Ok(Array { name, dtype: place.dtype, bytes: take(reader, end.saturating_sub(start) as u64)? })
    };
    Ok((manifest, places.into_iter().map(array).collect::<Result<_>>()?))
}

/// The next `length` bytes. Memory is touched as they arrive, so a false length costs nothing.
fn take(reader: &mut impl Read, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(length).map_err(Error::other)?)?;
    let found = reader.take(length).read_to_end(&mut bytes)?;
    if found as u64 == length { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
}
