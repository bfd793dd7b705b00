//! Writing a file so that a failure leaves any earlier one as it was.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use atomic_write_file::AtomicWriteFile;

use super::wording::harmless;
use crate::{Error, Result};

/// Whether the process can end now and leave no partial file behind.
pub static MAY_END: AtomicBool = AtomicBool::new(true);
/// A signal that came meanwhile, or 0. It makes the write fail, which removes the partial file.
pub static PENDING_SIGNAL: AtomicUsize = AtomicUsize::new(0);

/// Replaces the file only once `write` has succeeded. `-` is standard output; it, pipes and devices
/// cannot be replaced, and are written directly.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let buffered = |sink: &mut dyn Write, is_terminal| {
        let mut sink = BufWriter::with_capacity(1 << 16, Sink { sink, is_terminal });
        write(&mut sink)?;
        sink.flush()
    };
    if path == Path::new("-") || path == Path::new("/dev/stdout") {
        let written = buffered(&mut io::stdout().lock(), io::stdout().is_terminal());
        return written.map_err(Error::io("standard output"));
    }
    // A descriptor may lead to a regular file, which its owner holds open.
    let descriptors = ["/dev/stderr", "/dev/fd", "/proc"];
    let is_stream = descriptors.iter().any(|start| path.starts_with(start))
        || fs::metadata(path).is_ok_and(|found| !found.is_file());
    let written = if is_stream {
        let file = OpenOptions::new().append(true).open(path);
        file.and_then(|file| buffered(&mut &file, file.is_terminal()))
    } else {
        MAY_END.store(false, Ordering::SeqCst);
        let file = behind_links(path).and_then(AtomicWriteFile::open);
        let written =
            file.and_then(|mut file| buffered(&mut file, false).and_then(|()| file.commit()));
        MAY_END.store(true, Ordering::SeqCst);
        written
    };
    written.map_err(Error::io(path))
}

/// The file that a write replaces. It need not exist yet, and symbolic links to it stay.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) => path = path.parent().unwrap_or(Path::new("")).join(next),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

struct Sink<'w> {
    sink: &'w mut dyn Write,
    /// A file keeps users' text exactly, but a terminal would obey its control characters.
    is_terminal: bool,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if PENDING_SIGNAL.load(Ordering::Relaxed) != 0 {
            return Err(io::Error::other("the write was interrupted"));
        }
        if !self.is_terminal {
            return self.sink.write(bytes);
        }
        for piece in String::from_utf8_lossy(bytes).split_inclusive(['\n', '\t']) {
            let text = piece.trim_end_matches(['\n', '\t']);
            write!(self.sink, "{}{}", harmless(text), &piece[text.len()..])?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
