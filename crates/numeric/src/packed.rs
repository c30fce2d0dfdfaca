//! Serde for large vectors of numbers, used as `#[serde(with = "absentia_numeric::packed")]`.
//!
//! A binary format gets the name of the type with one run of little-endian bytes, which loads at the
//! speed of a copy; JSON gets an ordinary array. Loading refuses a float that is not finite.
//!
//! Serde can only lend bytes, so a loader that would spare that copy reads each vector ahead, as a [`Vector`].

use serde::de::{DeserializeOwned, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::any::Any;
use std::cell::RefCell;
use std::io::{self, Read};
use std::marker::PhantomData;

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
    )*

        impl Vector {
            /// Reads `length` bytes as numbers of the type with this `name`. Memory is touched as they arrive, so a
            /// false length costs nothing.
            pub fn read(reader: &mut dyn Read, name: &str, length: usize) -> io::Result<Self> {
                match name {
                    $($name => Self::read_as::<$type>(reader, length),)*
                    _ => Err(io::Error::other(format!("an array is of the unknown type {name}"))),
                }
            }
        }
    };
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
    deserializer.deserialize_map(Named(PhantomData))
}

/// A vector that was read ahead of the value that it belongs to.
#[derive(Debug)]
pub struct Vector(Box<dyn Any>);

thread_local! {
    static AHEAD: RefCell<Vec<Option<Vector>>> = const { RefCell::new(Vec::new()) };
}

impl Vector {
    /// A binary format refers to one by a map from this key to its position.
    pub const KEY: &str = "vector";

    fn read_as<T: Number>(reader: &mut dyn Read, length: usize) -> io::Result<Self> {
        let values = bytemuck::try_zeroed_vec(length.div_ceil(size_of::<T>()));
        let mut values: Vec<T> = values.map_err(|()| io::ErrorKind::OutOfMemory)?;
        reader.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(Self(Box::new(values)))
    }

    /// Lets what `load` deserialises on this thread take `vectors` by their positions.
    pub fn offer<T>(vectors: Vec<Self>, load: impl FnOnce() -> T) -> T {
        // A thread that waits for parallel work may start another load meanwhile.
        let outer = AHEAD.replace(vectors.into_iter().map(Some).collect());
        let loaded = load();
        AHEAD.set(outer);
        loaded
    }
}

/// Reads a map from the name of the type to its bytes, or from [`Vector::KEY`] to a position.
struct Named<T>(PhantomData<T>);

impl<'de, T: Number> Visitor<'de> for Named<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "an array of {}", T::NAME)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<T>, A::Error> {
        let values = match map.next_key::<String>()?.as_deref() {
            Some(Vector::KEY) => {
                let at: usize = map.next_value()?;
                let vector = AHEAD.with_borrow_mut(|vectors| vectors.get_mut(at)?.take());
                vector.and_then(|vector| vector.0.downcast().ok()).map(|values| finite(*values)).transpose()?
            }
            Some(name) if name == T::NAME => Some(map.next_value::<Run<T>>()?.0),
            _ => None,
        };
        // Some formats find the end of a map only by reading on.
        let is_whole = values.is_some() && map.next_key::<String>()?.is_none();
        values.filter(|_| is_whole).ok_or_else(|| Error::custom(format!("an array is not of {}", T::NAME)))
    }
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
    fn a_vector_that_was_read_ahead_is_taken_once_and_only_as_its_own_type() {
        let read = |name| super::Vector::read(&mut &2.5f64.to_le_bytes()[..], name, 8).unwrap();
        let reference = |at: usize| postcard::to_stdvec(&(1u8, super::Vector::KEY, at, 0u8)).unwrap();
        let load = |at| postcard::from_bytes::<Trace>(&reference(at)).ok().map(|trace| trace.objective);
        let loaded = super::Vector::offer(vec![read("F32"), read("F64")], || [0, 1, 1, 2].map(load));
        assert_eq!(loaded, [None, Some(vec![2.5]), None, None]);
    }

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
