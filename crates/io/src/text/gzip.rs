//! Gzip as `gzip -d` reads it: member after member, and then perhaps the zeros that pad a tape or a block.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

pub(super) struct Members<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Members<R> {
    pub fn new(packed: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, packed))))
    }
}

impl<R: Read> Read for Members<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            let goes_on = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| goes_on).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
