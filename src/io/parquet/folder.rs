//! The parts of a table that Spark, Dask or pyarrow wrote as a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Deeper folders than this are taken for a loop of links.
const DEEPEST: usize = 16;

/// The files below a folder, with `part.2` before `part.10`. Names that start with `_` or `.` are
/// the writers' own notes.
pub fn parts(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|all| all.map(|e| Ok(e?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    let name = |path: &PathBuf| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    entries.retain(|path| !name(path).starts_with(['_', '.']) || name(path).contains('='));
    entries.sort_by_cached_key(|path| in_counting_order(&name(path)));
    let mut found = Vec::new();
    for path in entries {
        match path.is_dir() && depth < DEEPEST {
            true => found.extend(parts(&path, depth + 1)?),
            false => found.push(path),
        }
    }
    Ok(found)
}

fn in_counting_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = (name.as_bytes()).chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let length = |run: &[u8]| {
        if run[0].is_ascii_digit() {
            run.len()
        } else {
            usize::MAX
        }
    };
    runs.map(|run| (length(run), run.to_vec())).collect()
}

/// The columns that folders such as `year=2024` hold for a part, with their values.
pub fn partitions(folder: &Path, part: &Path) -> Vec<(String, String)> {
    let below = part
        .parent()
        .and_then(|parent| parent.strip_prefix(folder).ok());
    let pair = |name: &std::ffi::OsStr| {
        let (column, value) = name.to_str()?.split_once('=')?;
        let value = if value == "__HIVE_DEFAULT_PARTITION__" {
            ""
        } else {
            value
        };
        Some((unescape(column), unescape(value)))
    };
    below.into_iter().flatten().filter_map(pair).collect()
}

/// Undoes escapes such as `%20`.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
