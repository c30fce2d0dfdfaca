//! Serde for large vectors of numbers, used as `#[serde(with = "absentia_numeric::packed")]`.
//!
//! A binary format gets one run of little-endian bytes, which loads at the speed of a copy; JSON gets
//! an ordinary array. Loading refuses a float that is not finite.

use serde::de::{DeserializeOwned, Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::marker::PhantomData;

/// A number that can be packed.
pub trait Number: bytemuck::Pod + Serialize + DeserializeOwned {
    /// False for NaN and the infinities.
    fn is_finite(self) -> bool {
        true
    }
}
impl Number for u8 {}
impl Number for u16 {}
impl Number for u32 {}
impl Number for u64 {}
impl Number for i64 {}
impl Number for f32 {
    fn is_finite(self) -> bool {
        f32::is_finite(self)
    }
}
impl Number for f64 {
    fn is_finite(self) -> bool {
        f64::is_finite(self)
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "saved models are little-endian");

/// Writes `values`.
pub fn serialize<T: Number, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        values.serialize(serializer)
    } else {
        serializer.serialize_bytes(bytemuck::cast_slice(values))
    }
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, T: Number, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let values: Vec<T> = if deserializer.is_human_readable() {
        Vec::deserialize(deserializer)?
    } else {
        deserializer.deserialize_byte_buf(Bytes(PhantomData))?
    };
    if values.iter().fold(true, |finite, x| finite & x.is_finite()) {
        Ok(values)
    } else {
        Err(D::Error::custom("a number is not finite"))
    }
}

struct Bytes<T>(PhantomData<T>);

impl<T: Number> Visitor<'_> for Bytes<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a run of packed numbers")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Vec<T>, E> {
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(E::invalid_length(bytes.len(), &self));
        }
        let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(bytes);
        Ok(values)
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
