//! Tables out, a block of rows at a time.

use std::io;
use std::path::Path;

use flate2::{Compression, write::GzEncoder};

use super::{delimited, npy};
use crate::base::write_atomically;
use crate::table::Blocks;
use crate::{Error, Result};

/// Extensions that promise something other than CSV, and that gradfit does not write.
const FOREIGN: [&str; 27] = [
    "7z", "arrow", "avro", "bz2", "db", "dta", "feather", "h5", "hdf5", "json", "jsonl", "lz4",
    "mat", "npz", "ods", "orc", "pickle", "pkl", "rds", "sav", "xls", "xlsb", "xlsm", "xlsx", "xz",
    "zip", "zst",
];

/// Writes the `rows` rows that `blocks` hands over, atomically. Every block has the same parts.
///
/// The extension chooses `.npy`, `.parquet`, `.tsv` or else CSV, and a further `.gz` compresses.
pub fn write_table(path: &Path, names: &[String], rows: usize, blocks: Blocks<'_>) -> Result<()> {
    let extension = &*extension_of(path);
    let is_parquet = matches!(extension, "parquet" | "pq");
    if FOREIGN.contains(&extension)
        || is_libsvm(extension)
        || is_parquet && !cfg!(feature = "parquet")
    {
        return Err(Error::Options(format!(
            "{}: .{extension} cannot be written; use .csv, .tsv, .npy{}",
            path.display(),
            if is_parquet { "" } else { " or .parquet" }
        )));
    }
    let write = |out: &mut dyn io::Write| match extension {
        "npy" => npy::write(out, (rows, names.len()), blocks),
        #[cfg(feature = "parquet")]
        _ if is_parquet => super::parquet::write(out, names, blocks),
        "tsv" | "tab" => delimited::write(out, b'\t', names, blocks),
        _ => delimited::write(out, b',', names, blocks),
    };
    write_packed(path, write)
}

/// In lower case, and before any `.gz`.
pub(super) fn extension_of(path: &Path) -> String {
    let name = path.to_string_lossy().to_lowercase();
    let plain_name = name.strip_suffix(".gz").unwrap_or(&name);
    plain_name
        .rsplit_once('.')
        .map_or("", |(_, last)| last)
        .into()
}

pub(super) fn is_libsvm(extension: &str) -> bool {
    matches!(extension, "svm" | "libsvm" | "svmlight")
}

/// Writes atomically, and compresses if the name ends in `.gz`.
pub(super) fn write_packed(
    path: &Path,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> Result<()> {
    write_atomically(path, |out| {
        if !path.to_string_lossy().to_lowercase().ends_with(".gz") {
            return write(out);
        }
        let mut compressed = GzEncoder::new(out, Compression::fast());
        write(&mut compressed)?;
        compressed.try_finish()
    })
}
