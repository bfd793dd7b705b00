//! What a user can say about a file.

use std::path::PathBuf;

use crate::table::Notation;

/// A kind of input file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    // Delimited text of any kind. A doc comment here would treble the length of the command's help.
    #[cfg_attr(feature = "cli", value(aliases = ["tsv", "text", "delimited"]))]
    Csv,
    #[cfg_attr(feature = "cli", value(alias = "svmlight"))]
    Libsvm,
    Npy,
    Npz,
    Parquet,
    #[cfg_attr(feature = "cli", value(aliases = ["xlsx", "xls"]))]
    Excel,
    #[cfg_attr(feature = "cli", value(alias = "dta"))]
    Stata,
}

/// How to turn a file into a table. Whatever is `None` is inferred.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub format: Option<Format>,
    /// A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    pub notation: Option<Notation>,
    /// That of a model's training rows, for text that proves none.
    pub learnt_notation: Option<Notation>,
    /// The name of a workbook's sheet, or its number from 1.
    pub sheet: Option<String>,
    pub header: Option<bool>,
    /// A WHATWG label. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// Lines to pass over before the table.
    pub skip: usize,
    /// Replaces the names of the columns.
    pub names: Option<Vec<String>>,
    /// Spellings of a missing value, besides the usual ones.
    pub missing_markers: Vec<String>,
    /// A file with the target of each row.
    pub target_file: Option<PathBuf>,
    /// Whether a row of bare delimiters is a row of missing values, and not a gap.
    pub keep_empty_rows: bool,
}
