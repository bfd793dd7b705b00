//! Writing a file so that a failure leaves any earlier one as it was.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// Replaces the file only once `write` has succeeded. `-` is standard output; it, pipes and devices
/// cannot be replaced, and are written directly.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let buffered = |sink: &mut dyn Write| {
        let mut sink = BufWriter::with_capacity(1 << 16, sink);
        write(&mut sink)?;
        sink.flush()
    };
    if path == Path::new("-") || path == Path::new("/dev/stdout") {
        return buffered(&mut io::stdout().lock()).map_err(Error::io("standard output"));
    }
    // A descriptor may lead to a regular file, which its owner holds open.
    let descriptors = ["/dev/stderr", "/dev/fd", "/proc"];
    let is_stream = descriptors.iter().any(|start| path.starts_with(start))
        || fs::metadata(path).is_ok_and(|found| !found.is_file());
    let written = if is_stream {
        (OpenOptions::new().append(true).open(path)).and_then(|mut file| buffered(&mut file))
    } else {
        // The file behind a symbolic link is replaced, and not the link.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        AtomicWriteFile::open(target).and_then(|mut file| {
            buffered(&mut file)?;
            file.commit()
        })
    };
    written.map_err(Error::io(path))
}
