//! Tables out, a block of rows at a time.

mod delimited;
mod npy;
#[cfg(feature = "parquet")]
mod parquet;

use std::borrow::Cow;
use std::io;
use std::path::Path;

use flate2::{Compression, write::GzEncoder};
use ndarray::ArrayView2;

pub use self::delimited::spreadsheet_safe;
use crate::base::write_atomically;
use crate::{Error, Result};

/// Some adjacent columns of a block of rows. NaN and `None` are missing values.
pub enum Cells<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
    Text(Vec<Option<Cow<'a, str>>>),
}

impl Cells<'_> {
    fn shape(&self) -> (usize, usize) {
        match self {
            Self::F32(numbers) => numbers.dim(),
            Self::F64(numbers) => numbers.dim(),
            Self::Text(texts) => (texts.len(), 1),
        }
    }
}

fn rows_of(block: &[Cells<'_>]) -> usize {
    block.first().map_or(0, |cells| cells.shape().0)
}

/// Takes the next block of rows.
type Sink<'s> = dyn FnMut(&[Cells<'_>]) -> io::Result<()> + 's;

/// Writes the `rows` rows that `blocks` hands over, atomically. Every block has the same parts.
///
/// The extension chooses `.npy`, `.parquet`, `.tsv` or else CSV, and a further `.gz` compresses.
pub fn write_table(
    path: &Path,
    names: &[String],
    rows: usize,
    blocks: impl FnOnce(&mut Sink<'_>) -> io::Result<()>,
) -> Result<()> {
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
        _ if is_parquet => parquet::write(out, names, blocks),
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
