//! The checksum that ends a model file.

use std::io::{Read, Result, Write};

/// The CRC-32 of any bytes that end with their own CRC-32.
const RESIDUE: u32 = 0x2144_df1c;

/// A reader or writer that sums what passes through it.
pub struct Summed<T> {
    inner: T,
    sum: crc32fast::Hasher,
}

impl<T> Summed<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, sum: crc32fast::Hasher::new() }
    }

    /// Whether what was read ends with its own checksum.
    pub fn is_intact(&self) -> bool {
        self.sum.clone().finalize() == RESIDUE
    }
}

impl<W: Write> Summed<W> {
    /// Appends the checksum of what was written.
    pub fn close(mut self) -> Result<()> {
        self.inner.write_all(&self.sum.finalize().to_le_bytes())
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize> {
        self.inner.read(bytes).inspect(|&len| self.sum.update(&bytes[..len]))
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.inner.write(bytes).inspect(|&len| self.sum.update(&bytes[..len]))
    }

    fn flush(&mut self) -> Result<()> {
        self.inner.flush()
    }
}
