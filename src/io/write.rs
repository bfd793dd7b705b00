//! Tables out, a block of rows at a time.

use std::io;
use std::path::Path;

use flate2::{Compression, write::GzEncoder};

use super::{delimited, npy};
use crate::base::write_atomically;
use crate::table::Blocks;
use crate::{Error, Result};

/// Writes the `rows` rows that `blocks` hands over, atomically. Every block has the same parts.
///
/// The extension chooses `.npy`, `.parquet`, `.tsv` or else CSV, and a further `.gz` compresses.
pub fn write_table(path: &Path, names: &[String], rows: usize, blocks: Blocks<'_>) -> Result<()> {
    let name = path.to_string_lossy().to_lowercase();
    let plain_name = name.strip_suffix(".gz").unwrap_or(&name);
    let extension = plain_name.rsplit_once('.').map_or("", |(_, last)| last);
    let is_parquet = matches!(extension, "parquet" | "pq");
    if matches!(
        extension,
        "xlsx" | "xls" | "json" | "npz" | "zip" | "feather"
    ) || is_parquet && !cfg!(feature = "parquet")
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
    write_atomically(path, |out| {
        if plain_name == name {
            return write(out);
        }
        let mut compressed = GzEncoder::new(out, Compression::fast());
        write(&mut compressed)?;
        compressed.try_finish()
    })
}
