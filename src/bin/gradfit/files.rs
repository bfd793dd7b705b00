//! The files that a command writes.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use atomic_write_file::AtomicWriteFile;
use gradfit::internal::base::write_atomically;

use crate::console::usage;

/// Fails now, and not after the work, if an output cannot be written or would replace an input
/// or another output.
pub fn check_outputs<'p>(
    inputs: impl IntoIterator<Item = &'p Path>,
    outputs: impl IntoIterator<Item = &'p Path>,
) -> anyhow::Result<()> {
    let inputs: Vec<PathBuf> = inputs.into_iter().filter_map(resolve).collect();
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
        if inputs.contains(&resolved) {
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

/// The one name of a file that may not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let folder = Path::new(".").join(path.parent()?).canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    })
}

/// Writes a whole file, or leaves the old one as it was.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    write_atomically(path, |file| file.write_all(contents.as_ref()))?;
    Ok(())
}
