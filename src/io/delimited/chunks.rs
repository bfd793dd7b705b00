//! A stream of text, cut into pieces that can be parsed apart. The whole is never in memory.

use std::io::Read;

use super::cursor::{ALIGNED, Cursor, count_line_ends, whole_records};
use crate::base::limits;
use crate::base::settings::ENCODING;
use crate::{Error, Result};

pub type Stream = Box<dyn Read + Send>;

/// Small enough that a piece and its numbers stay in a core's cache.
const CHUNK_BYTES: usize = 256 << 10;

/// Text that is yet to be parsed.
pub struct Chunks {
    pub file: String,
    stream: Stream,
    pending: Vec<u8>,
    ended: bool,
    /// The number of the line that `pending` starts on.
    pub line: usize,
}

/// Whole records.
pub struct Chunk {
    pub text: Vec<u8>,
    pub first_line: usize,
    pub lines: usize,
}

impl Chunks {
    /// Passes over `skip` lines, and reads enough of what follows to tell its layout.
    pub fn open(file: &str, stream: Stream, skip: usize) -> Result<Self> {
        const HEAD_LINES: usize = 30;
        let mut chunks = Self {
            file: file.into(),
            stream,
            pending: Vec::new(),
            ended: false,
            line: 1,
        };
        loop {
            chunks.fill()?;
            let mut cursor = Cursor::new(chunks.head(), ALIGNED);
            while chunks.line + cursor.line <= skip && cursor.peek().is_some() {
                cursor.rest_of_line();
            }
            chunks.consume(cursor.at);
            let lines = count_line_ends(chunks.head());
            let is_long = lines > 2 && chunks.pending.len() > 16 * CHUNK_BYTES;
            let is_full = chunks.pending.len() > limits::ROW_BYTES;
            if is_full && lines == 0 {
                return Err(chunks.row_too_long());
            }
            if chunks.ended || lines >= HEAD_LINES || is_long || is_full {
                return chunks.check_is_text();
            }
        }
    }

    /// The whole lines that have been read so far.
    pub fn head(&self) -> &[u8] {
        match self.ended {
            true => &self.pending,
            false => &self.pending[..whole_records(&self.pending, None)],
        }
    }

    /// Passes over the start of [`Self::head`].
    pub fn consume(&mut self, bytes: usize) {
        self.line += count_line_ends(&self.pending[..bytes]);
        self.pending.drain(..bytes);
    }

    /// Enough chunks to keep every thread busy, or none at the end.
    /// Without a delimiter, quotes have no meaning.
    pub fn batch(&mut self, delimiter: Option<u8>) -> Result<Vec<Chunk>> {
        let chunks = std::iter::from_fn(|| self.next(delimiter).transpose());
        chunks.take(4 * rayon::current_num_threads()).collect()
    }

    fn next(&mut self, delimiter: Option<u8>) -> Result<Option<Chunk>> {
        let length = loop {
            if self.pending.len() > limits::ROW_BYTES {
                match whole_records(&self.pending, delimiter) {
                    0 => return Err(self.row_too_long()),
                    length => break length,
                }
            }
            self.fill()?;
            match whole_records(&self.pending, delimiter) {
                _ if self.ended => break self.pending.len(),
                0 => {}
                length => break length,
            }
        };
        let rest = self.pending.split_off(length);
        let text = std::mem::replace(&mut self.pending, rest);
        let (first_line, line_ends) = (self.line, count_line_ends(&text));
        self.line += line_ends;
        Ok(text.last().copied().map(|last| Chunk {
            lines: line_ends + usize::from(last != b'\n' && last != b'\r'),
            text,
            first_line,
        }))
    }

    fn fill(&mut self) -> Result<()> {
        if !self.ended {
            // Doubling keeps the search for the end of a long row linear.
            let room = (limits::ROW_BYTES + 1).saturating_sub(self.pending.len());
            let wanted = CHUNK_BYTES.max(self.pending.len().min(room));
            self.pending.reserve_exact(wanted);
            let mut next = self.stream.by_ref().take(wanted as u64);
            let read = next.read_to_end(&mut self.pending);
            self.ended = read.map_err(Error::io(&self.file))? < wanted;
        }
        Ok(())
    }

    fn check_is_text(self) -> Result<Self> {
        let start = &self.pending[..self.pending.len().min(1024)];
        let controls = start.iter().filter(|&&byte| byte < 9).count();
        if controls < 2 || controls * 40 < start.len() || is_nul_padded(start) {
            return Ok(self);
        }
        Err(Error::Data(format!(
            "{}: this is not a text table, LIBSVM, .npy, Parquet, Excel or Stata; if it is \
             UTF-16 without a byte-order mark, add {}",
            self.file,
            ENCODING.to("utf-16le")
        )))
    }

    fn row_too_long(&self) -> Error {
        Error::Limit(format!(
            "{}, line {}: the row is longer than the limit of {} MiB; is a closing quote missing?",
            self.file,
            self.line,
            limits::ROW_BYTES >> 20
        ))
    }
}

/// Fixed-width exports pad cells with NULs, but not their first line.
fn is_nul_padded(text: &[u8]) -> bool {
    let first_line = Cursor::new(text, ALIGNED).rest_of_line();
    !first_line.is_empty() && !first_line.contains(&0) && text.iter().all(|b| !(1..9).contains(b))
}
