//! One cell of a table, as an `f64`: a number, NaN where it is missing, or a word.
//!
//! A word is a NaN whose payload indexes its column's list of words. One matrix thus holds any
//! table, and a column's type can be decided after all of it has been seen.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::notation::Notation;
use crate::base::limits;
use crate::base::settings::ENCODING;

const WORD_TAG: u64 = 0x7ffc_0001;

/// The cell of the word with this index.
fn word_cell(index: u32) -> f64 {
    f64::from_bits(WORD_TAG << 32 | u64::from(index))
}

/// The index of the word that a cell holds.
#[inline]
pub fn word_index(cell: f64) -> Option<usize> {
    (cell.to_bits() >> 32 == WORD_TAG).then_some(cell.to_bits() as u32 as usize)
}

/// How a column's text is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// As its source declares or, failing that, as its cells suggest.
    Inferred,
    /// As numbers where it can be.
    Numbers,
    /// As labels, so that `007` keeps its zeros.
    Labels(Markers),
    /// As it stands, `NA` included.
    Verbatim,
}

/// What `NA` and its like mean among labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markers {
    /// They are labels only in a source that has nulls of its own.
    BySource,
    Missing,
    Labels,
}

impl Reading {
    pub const LABELS: Self = Self::Labels(Markers::BySource);

    /// For new rows of a column that had these labels.
    pub fn among<'l>(labels: impl IntoIterator<Item = &'l String>) -> Self {
        match labels.into_iter().any(|label| is_usual_marker(label)) {
            true => Self::Labels(Markers::Labels),
            false => Self::Labels(Markers::Missing),
        }
    }

    pub fn allows_numbers(self) -> bool {
        matches!(self, Self::Inferred | Self::Numbers)
    }

    /// For text that the source declares. Its meaning is settled once the column is whole.
    pub fn of_declared_text(self) -> Self {
        match self {
            Self::Inferred | Self::LABELS => Self::Labels(Markers::Labels),
            other => other,
        }
    }
}

/// Whether a text file would mean a missing value by this.
pub fn is_usual_marker(text: &str) -> bool {
    let usual = ["", "NA", "N/A", "#N/A", "NaN", "null", "?"];
    usual.iter().any(|marker| marker.eq_ignore_ascii_case(text))
}

/// The distinct words of a column, in order of first appearance.
#[derive(Clone, Default)]
pub struct Words {
    indices: HashMap<String, u32>,
}

impl Words {
    /// The cell of a word, which is added if new.
    pub fn cell(&mut self, word: &str) -> f64 {
        let next = self.indices.len() as u32;
        word_cell(self.indices.get(word).copied().unwrap_or_else(|| {
            self.indices.insert(word.into(), next);
            next
        }))
    }

    /// Takes over the words of some later rows, and renumbers those rows' cells.
    pub fn absorb<'c>(&mut self, later: Self, cells: impl Iterator<Item = &'c mut f64>) {
        let renumbered: Vec<f64> = (later.into_list().iter().map(|w| self.cell(w))).collect();
        for cell in cells {
            if let Some(index) = word_index(*cell) {
                *cell = renumbered[index];
            }
        }
    }

    pub fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.indices.len()];
        for (word, index) in self.indices {
            list[index as usize] = word;
        }
        list
    }
}

/// Without invisible padding, and with accents composed, so that text which looks equal is equal.
pub fn tidy(text: &str) -> Cow<'_, str> {
    let invisible = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}');
    let text = text.trim_matches(invisible);
    match text.is_ascii() {
        true => Cow::Borrowed(text),
        false => Cow::Owned(text.nfc().collect()),
    }
}

/// The bytes of a cell as text, or what is wrong with them.
pub fn text_of(bytes: &[u8]) -> Result<&str, String> {
    if bytes.len() > limits::CELL_BYTES {
        return Err(format!(
            "a cell has {} bytes, and the limit is {}; is a closing quote missing?",
            bytes.len(),
            limits::CELL_BYTES
        ));
    }
    std::str::from_utf8(bytes).map_err(|_| {
        let example = ENCODING.to("windows-1252");
        format!("the text is not UTF-8; name its encoding, as in {example}")
    })
}

/// Turns text into cells.
#[derive(Clone, Debug)]
pub struct CellReader {
    pub notation: Notation,
    pub markers: Vec<String>,
    /// The markers that are numbers, so that `-999` also covers `-999.0`.
    sentinels: Vec<f64>,
}

impl CellReader {
    pub fn new(notation: Notation, markers: &[String]) -> Self {
        let number = |marker: &String| notation.parse(marker).or(Notation::PLAIN.parse(marker));
        let mut sentinels: Vec<f64> = markers.iter().filter_map(number).collect();
        // A value that was once float32 keeps its rounding, as -9999.900390625 does.
        let fractions = sentinels.iter().filter(|x| x.fract() != 0.0);
        sentinels.extend(Vec::from_iter(fractions.map(|&x| f64::from(x as f32))));
        Self {
            notation,
            sentinels,
            markers: markers.to_vec(),
        }
    }

    /// For floats of so many bytes, which hold a marker only as nearly as they can.
    pub fn for_floats(&self, bytes: usize) -> Self {
        let rounded = |&x: &f64| match bytes {
            2 => half::f16::from_f64(x).into(),
            4 => f64::from(x as f32),
            _ => x,
        };
        Self {
            sentinels: self.sentinels.iter().map(rounded).collect(),
            ..self.clone()
        }
    }

    pub fn has_sentinels(&self) -> bool {
        !self.sentinels.is_empty()
    }

    pub fn is_missing(&self, text: &str) -> bool {
        is_usual_marker(text) || self.is_given_marker(text)
    }

    pub fn is_given_marker(&self, text: &str) -> bool {
        self.markers.iter().any(|marker| marker == text)
    }

    #[inline]
    pub fn number(&self, number: f64) -> f64 {
        match number.is_nan() || self.has_sentinels() && self.sentinels.contains(&number) {
            true => f64::NAN,
            false => number,
        }
    }

    /// `word` gives the cell of text that is neither missing nor a number.
    pub fn read(&self, text: &str, reading: Reading, word: impl FnOnce(&str) -> f64) -> f64 {
        if reading == Reading::Verbatim && !text.is_empty() {
            return word(text);
        }
        let text = tidy(text);
        if self.is_missing(&text) {
            let is_label = reading == Reading::Labels(Markers::Labels)
                && !(text.is_empty() || self.is_given_marker(&text));
            return if is_label { word(&text) } else { f64::NAN };
        }
        if !reading.allows_numbers() && !self.has_sentinels() {
            return word(&text);
        }
        match self.notation.parse(&text).map(|number| self.number(number)) {
            Some(number) if reading.allows_numbers() || number.is_nan() => number,
            _ => word(&text),
        }
    }
}
