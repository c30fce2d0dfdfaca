//! Serde for large vectors of numbers, used as `#[serde(with = "absentia_numeric::packed")]`.
//!
//! A binary format gets the name of the type with one run of little-endian bytes, which loads at the
//! speed of a copy; JSON gets an ordinary array. Loading refuses a float that is not finite.

use serde::de::{DeserializeOwned, Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

/// A number that can be packed.
pub trait Number: bytemuck::Pod + Serialize + DeserializeOwned {
    /// The name of the type, as safetensors spells it.
    const NAME: &str;

    /// False for NaN and the infinities.
    fn is_finite(self) -> bool;
}

macro_rules! numbers {
    ($($type:ty = $name:literal),*) => {$(
        impl Number for $type {
            const NAME: &str = $name;

            #[inline]
            fn is_finite(self) -> bool {
                (self as f64).is_finite()
            }
        }
    )*};
}
numbers!(i8 = "I8", u8 = "U8", u16 = "U16", u32 = "U32", u64 = "U64", i64 = "I64", f32 = "F32", f64 = "F64");

const _: () = assert!(cfg!(target_endian = "little"), "saved models are little-endian");

/// Writes `values`.
pub fn serialize<T: Number, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        values.serialize(serializer)
    } else {
        serializer.collect_map([(T::NAME, Bytes(bytemuck::cast_slice(values)))])
    }
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, T: Number, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    if deserializer.is_human_readable() {
        return finite(Vec::deserialize(deserializer)?);
    }
    let mut named = BTreeMap::<String, Run<T>>::deserialize(deserializer)?;
    named.remove(T::NAME).map(|run| run.0).ok_or_else(|| Error::custom(format!("an array is not of {}", T::NAME)))
}

/// The numbers in a run of little-endian bytes.
pub fn from_bytes<T: Number, E: Error>(bytes: &[u8]) -> Result<Vec<T>, E> {
    if !bytes.len().is_multiple_of(size_of::<T>()) {
        return Err(E::custom("an array ends within a number"));
    }
    finite(bytemuck::pod_collect_to_vec(bytes))
}

fn finite<T: Number, E: Error>(values: Vec<T>) -> Result<Vec<T>, E> {
    let is_finite = values.iter().fold(true, |finite, x| finite & x.is_finite());
    is_finite.then_some(values).ok_or_else(|| E::custom("a number is not finite"))
}

struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// Numbers that are read from bytes. An empty one is the visitor that reads them.
struct Run<T>(Vec<T>);

impl<'de, T: Number> Deserialize<'de> for Run<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_byte_buf(Self(Vec::new()))
    }
}

impl<T: Number> Visitor<'_> for Run<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a run of packed numbers")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self, E> {
        from_bytes(bytes).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use crate::Trace;

    #[test]
    fn round_trips_and_refuses_what_is_not_finite() {
        let mut trace = Trace { objective: vec![0.1, -3e300], ..Trace::default() };
        let json = serde_json::to_string(&trace).unwrap();
        assert!(json.contains("[0.1,-3e"));
        assert_eq!(serde_json::from_str::<Trace>(&json).unwrap(), trace);
        let reload = |trace: &Trace| postcard::from_bytes::<Trace>(&postcard::to_stdvec(trace).unwrap());
        assert_eq!(reload(&trace).unwrap(), trace);
        trace.objective.push(f64::NAN);
        assert!(reload(&trace).is_err());
    }
}
