//! Storage, scales, splits and serving, against plain references.

mod scale;
mod serving;
mod splits;
mod storage;
