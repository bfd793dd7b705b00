//! Finding columns by the names that a user or a model gives.

use std::collections::HashMap;
use std::ops::Range;

use super::cell::tidy;
use crate::base::settings::NAMES;
use crate::base::wording::{quote, quote_all};
use crate::{Error, Result};

/// The names of a source's columns.
#[derive(Default)]
pub struct Names {
    /// What messages call the source.
    pub file: String,
    names: Vec<String>,
    /// The first column named by each small number, of which there may be millions.
    by_number: Vec<Option<u32>>,
    /// The other columns under each lower-cased name.
    index: HashMap<String, Vec<usize>>,
    /// Names that stand for several columns, such as those of an embedding.
    pub blocks: Vec<(String, Range<usize>)>,
}

/// `1`, `2`, ...: the names of columns that have none.
pub fn numbered(columns: usize) -> Vec<String> {
    (1..=columns).map(|j| j.to_string()).collect()
}

/// Whether these names count up from `first`.
pub fn are_numbered<'n>(names: impl IntoIterator<Item = &'n str>, first: usize) -> bool {
    (names.into_iter().zip(first..)).all(|(name, own)| number(name) == Some(own))
}

/// The number that is written exactly so.
fn number(name: &str) -> Option<usize> {
    let is_plain = name == "0" || !name.starts_with(['0', '+']);
    name.parse().ok().filter(|_| is_plain)
}

impl Names {
    pub fn new(file: &str, names: Vec<String>) -> Self {
        let mut all = Self::default();
        all.file.push_str(file);
        all.extend(names);
        all
    }

    pub fn extend(&mut self, names: Vec<String>) {
        for name in names {
            let column = self.names.len();
            self.by_number.resize(column + 2, None);
            match number(&name).and_then(|number| self.by_number.get_mut(number)) {
                Some(first @ None) => *first = Some(column as u32),
                _ => (self.index.entry(name.to_lowercase()).or_default()).push(column),
            }
            self.names.push(name);
        }
    }

    pub fn all(&self) -> &[String] {
        &self.names
    }

    /// Whether the columns have only their numbers for names, as without a header.
    pub fn are_numbered(&self) -> bool {
        are_numbered(self.names.iter().map(String::as_str), 1)
    }

    /// The columns of exactly this name or, failing that, of this name in another case.
    pub fn matches(&self, name: &str) -> Vec<usize> {
        let name = tidy(name);
        let mut found = (self.index.get(&name.to_lowercase()).cloned()).unwrap_or_default();
        let numbered = number(&name).and_then(|number| *self.by_number.get(number)?);
        found.extend(numbered.map(|column| column as usize));
        found.sort_unstable();
        if found.iter().any(|&column| self.names[column] == name) {
            found.retain(|&column| self.names[column] == name);
        }
        found
    }

    /// The one column of this name. `purpose` completes "there is no column X ...".
    pub fn find(&self, name: &str, purpose: &str) -> Result<usize> {
        match self.matches(name)[..] {
            [column] => Ok(column),
            [] => Err(self.absent(name, purpose)),
            [first, second, ..] => Err(Error::Data(format!(
                "{}: the column name {} is a duplicate (columns {} and {}); rename one, or give \
                 every column a name of its own with {}",
                self.file,
                quote(name),
                first + 1,
                second + 1,
                NAMES.to("A,B,...")
            ))),
        }
    }

    /// The columns of a list that was split at commas, though a name may itself hold some.
    pub fn find_all(&self, mut pieces: &[String], purpose: &str) -> Result<Vec<usize>> {
        const MOST_PIECES: usize = 8;
        let mut columns = Vec::new();
        while let Some(first) = pieces.first() {
            let joined = |taken| (taken, self.members(&pieces[..taken].join(",")));
            let (taken, found) = (1..=pieces.len().min(MOST_PIECES))
                .map(joined)
                .find(|(_, found)| !found.is_empty())
                .ok_or_else(|| self.absent(first, purpose))?;
            columns.extend(found);
            pieces = &pieces[taken..];
        }
        Ok(columns)
    }

    /// The columns of this name, or else of the block of this name.
    fn members(&self, name: &str) -> Vec<usize> {
        let (mut found, name) = (self.matches(name), tidy(name).to_lowercase());
        if found.is_empty() {
            let blocks = self
                .blocks
                .iter()
                .filter(|(own, _)| own.to_lowercase() == name);
            found.extend(blocks.flat_map(|(_, columns)| columns.clone()));
        }
        found
    }

    pub fn is_in_block(&self, column: usize) -> bool {
        self.blocks.iter().any(|(_, block)| block.contains(&column))
    }

    fn absent(&self, name: &str, purpose: &str) -> Error {
        let known = if self.are_numbered() {
            let last = self.names.len();
            format!("the file has no header, so its columns are named 1 to {last}")
        } else {
            format!("the columns are {}", quote_all(&self.names))
        };
        let (file, name) = (&self.file, quote(name));
        Error::Data(format!(
            "{file}: there is no column {name} {purpose}; {known}"
        ))
    }
}
