//! What a user can say about a file, and about the part that each column plays.

use std::path::PathBuf;

use super::notation::Notation;

/// A kind of input file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Delimited,
    Libsvm,
    Npy,
    Parquet,
}

/// How to turn a file into a table. Whatever is `None` is inferred.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub format: Option<Format>,
    /// A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// Giving it also allows thousands separators.
    pub decimal: Option<u8>,
    pub header: Option<bool>,
    /// A WHATWG label. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// Lines to pass over before the table.
    pub skip: usize,
    /// Replaces the names of the columns.
    pub names: Option<Vec<String>>,
    /// Spellings of a missing value, besides the usual ones.
    pub missing_markers: Vec<String>,
}

impl ReadOptions {
    pub(super) fn notation(&self) -> Option<Notation> {
        self.decimal.map(|mark| match mark {
            b',' => Notation::COMMA,
            _ => Notation::POINT,
        })
    }
}

/// What to do about a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    #[default]
    Drop,
    Impute,
    Error,
}

/// The part that each column plays.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    pub target: Option<String>,
    pub target_file: Option<PathBuf>,
    /// Empty means every column that has no other role.
    pub features: Vec<String>,
    pub ignore: Vec<String>,
    pub categorical: Vec<String>,
    /// Each is `column=level`.
    pub references: Vec<String>,
    pub positive: Option<String>,
    pub weights: Option<String>,
    pub offset: Option<String>,
    pub exposure: Option<String>,
    pub group: Option<String>,
    pub missing: Missing,
    /// Whether `Yes` and `yes` are one label.
    pub ignore_case: bool,
}
