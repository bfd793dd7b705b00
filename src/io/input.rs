//! The bytes of a file or a pipe, with gzip undone.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;

use super::delimited::Stream;
use crate::base::limits;

/// Enough for any format's signature, and for the header of a `.npy` file.
const START_BYTES: usize = limits::NPY_HEADER_BYTES + 12;

pub struct Input {
    pub stream: Stream,
    /// The first bytes of the stream.
    pub start: Vec<u8>,
    /// Where the bytes are exactly those of a file on disk.
    mappable: Option<File>,
    is_packed: bool,
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        let input = if path == Path::new("-") {
            Self::peek(Box::new(io::stdin()), None, false)?
        } else {
            let file = File::open(path)?;
            let mappable = file.metadata()?.is_file().then(|| file.try_clone());
            Self::peek(Box::new(file), mappable.transpose()?, false)?
        };
        match input.start.starts_with(&[0x1f, 0x8b]) {
            true => Self::peek(Box::new(MultiGzDecoder::new(input.stream)), None, true),
            false => Ok(input),
        }
    }

    fn peek(mut stream: Stream, mappable: Option<File>, is_packed: bool) -> io::Result<Self> {
        let mut start = Vec::new();
        (stream.by_ref().take(START_BYTES as u64)).read_to_end(&mut start)?;
        Ok(Self {
            stream: Box::new(Cursor::new(start.clone()).chain(stream)),
            start,
            mappable,
            is_packed,
        })
    }

    pub fn is_mappable(&self) -> bool {
        self.mappable.is_some()
    }

    /// All the bytes, of which a stream may give no more than `most`. Without that, only gzip has
    /// a limit.
    pub fn whole(self, most: Option<u64>) -> io::Result<Bytes> {
        if let Some(file) = &self.mappable {
            // SAFETY: the map is only read. That no other program rewrites the file during a fit
            // cannot be enforced, and is a documented condition.
            return unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner);
        }
        let limit = most.or(self.is_packed.then_some(limits::UNPACKED_BYTES));
        let mut bytes = Vec::new();
        (self.stream.take(limit.map_or(u64::MAX, |limit| limit + 1))).read_to_end(&mut bytes)?;
        let fault = match limit.filter(|&limit| bytes.len() as u64 > limit) {
            None => return Ok(bytes.into()),
            Some(_) if most.is_some() => "it is longer than its header claims".into(),
            Some(limit) => format!(
                "it unpacks past the limit of {} GiB; gunzip it",
                limit >> 30
            ),
        };
        Err(io::Error::other(fault))
    }
}
