//! The files that a command writes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::Ordering;

use anyhow::{Context, bail};
use atomic_write_file::AtomicWriteFile;
use gradfit::Error;
use gradfit::internal::base::{MAY_END, PENDING_SIGNAL, behind_links, write_atomically};
use same_file::Handle;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::console::usage;

/// Fails now, and not after the work, if an output cannot be written or would replace an input
/// or another output.
pub fn check_outputs<'p>(
    inputs: impl IntoIterator<Item = &'p Path>,
    outputs: impl IntoIterator<Item = &'p Path>,
) -> anyhow::Result<()> {
    let inputs: Vec<&Path> = inputs.into_iter().collect();
    let mut taken = Vec::new();
    for path in outputs.into_iter().filter(|path| *path != Path::new("-")) {
        let name = path.display();
        if path.is_dir() {
            bail!("cannot write {name}: it is a folder; give a file's name");
        }
        // A device or a pipe, such as /dev/null, is not replaced.
        if path.exists() && !path.is_file() {
            continue;
        }
        let Some(resolved) = resolve(path) else {
            bail!("cannot write {name}: its folder does not exist");
        };
        if inputs.iter().any(|input| is_read(&resolved, input)) {
            return Err(usage(format!("{name} is an input; write to another file")));
        }
        if taken.contains(&resolved) {
            return Err(usage(format!("two outputs are both called {name}")));
        }
        (AtomicWriteFile::open(&resolved).and_then(AtomicWriteFile::discard))
            .with_context(|| format!("cannot write {name}"))?;
        taken.push(resolved);
    }
    Ok(())
}

/// Whether `file` is this input, the file behind standard input, or a part in a folder.
fn is_read(file: &Path, input: &Path) -> bool {
    if input == Path::new("-") {
        return Handle::stdin()
            .is_ok_and(|stdin| Handle::from_path(file).is_ok_and(|own| own == stdin));
    }
    let is_part = input.is_dir() && file.extension().is_some_and(|end| end == "parquet");
    resolve(input).is_some_and(|input| file == input || is_part && file.starts_with(input))
}

/// The one name of a file that may not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = behind_links(path).ok()?;
    path.canonicalize().ok().or_else(|| {
        let folder = Path::new(".").join(path.parent()?).canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    })
}

/// Writes a whole file, or leaves the old one as it was.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    writing(|| write_atomically(path, |file| file.write_all(contents.as_ref())))
}

/// Runs one write. A reader that has gone, such as `head`, ends only that one, and Ctrl-C ends the
/// process only once the partial file is removed.
pub fn writing(write: impl FnOnce() -> gradfit::Result<()>) -> anyhow::Result<()> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        // If these fail, a signal merely has its usual effect.
        for signal in [SIGINT, SIGTERM] {
            _ = flag::register_conditional_default(signal, &MAY_END)
                .and_then(|_| flag::register_usize(signal, &PENDING_SIGNAL, signal as usize));
        }
    });
    let written = write();
    if let signal @ 1.. = PENDING_SIGNAL.load(Ordering::SeqCst) {
        low_level::emulate_default_handler(signal as i32)?;
    }
    match written {
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
