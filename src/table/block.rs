//! Some rows of a table, on their way out.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use ndarray::{ArrayView2, s};

use super::columns::Table;
use crate::data::Block;

/// Some adjacent columns of a block of rows. NaN and `None` are missing values.
pub enum Cells<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
    Text(Vec<Option<Cow<'a, str>>>),
}

impl Cells<'_> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::F32(numbers) => numbers.dim(),
            Self::F64(numbers) => numbers.dim(),
            Self::Text(texts) => (texts.len(), 1),
        }
    }
}

pub fn rows_of(block: &[Cells<'_>]) -> usize {
    block.first().map_or(0, |cells| cells.shape().0)
}

/// Takes the next block of rows.
pub type Sink<'s> = dyn FnMut(&[Cells<'_>]) -> io::Result<()> + 's;

/// Hands each block in turn to a sink.
pub type Blocks<'b> = &'b dyn Fn(&mut Sink<'_>) -> io::Result<()>;

impl Table {
    /// Some rows of a column.
    pub fn block(&self, rows: Range<usize>, column: usize) -> Cells<'_> {
        let column = &self.columns[column];
        let part = s![rows, column.at..=column.at];
        let text = |&cell: &f64| match column.word(cell) {
            Some(word) => Some(Cow::Borrowed(word)),
            None => column.label(cell).map(Cow::Owned),
        };
        match self.matrix.view() {
            Block::F32(cells) => Cells::F32(cells.slice_move(part)),
            Block::F64(cells) if column.words.is_empty() => Cells::F64(cells.slice_move(part)),
            Block::F64(cells) => Cells::Text(cells.slice(part).iter().map(text).collect()),
        }
    }
}
