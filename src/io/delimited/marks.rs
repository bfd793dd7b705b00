//! Which mark a file puts before decimals, and which between thousands.

use super::sample::Record;
use crate::base::settings::DECIMAL;
use crate::base::wording::quote;
use crate::table::units::Amount;
use crate::table::{CellReader, Notation};

/// The present cells of each column of a sample, without signs and symbols.
pub struct Digits<'a> {
    columns: Vec<Vec<&'a str>>,
    delimiter: u8,
}

impl<'a> Digits<'a> {
    pub fn new(rows: &'a [Record], fields: usize, delimiter: u8, reader: &CellReader) -> Self {
        let present = |field| {
            let cells = rows.iter().map(|row| row.field(field));
            let cells = cells.filter(|cell| !reader.is_missing(cell));
            cells.map(|cell| Amount::of(cell).digits).collect()
        };
        let columns = (0..fields).map(present).collect();
        Self { columns, delimiter }
    }

    /// The notation, and any doubt about it. Where the cells prove none, a model's `learnt` one holds.
    pub fn notation(&self, learnt: Option<Notation>) -> (Notation, Option<String>) {
        let cells = || self.columns.iter().flatten().copied();
        let point = || cells().find(|c| c.contains('.') && Notation::COMMA.parse(c).is_some());
        let beside_hundreds = |mark| self.columns.iter().find_map(|c| beside_hundreds(c, mark));
        let (notation, doubtful) = match (Notation::infer(&self.columns), learnt) {
            (Some(mut found), _) => {
                let is_learnt = learnt.is_some_and(|own| own.decimal == found.decimal);
                found.grouped |= is_learnt && learnt.is_some_and(|own| own.grouped);
                let other = if found.decimal == '.' { ',' } else { '.' };
                if let Some((cell, true)) = beside_hundreds(other).filter(|_| !found.grouped) {
                    found.grouped = true;
                    return (found, Some(doubt_about(cell, found)));
                }
                let is_comma = |cell: &&str| cell.contains(',') && found.parse(cell).is_some();
                let is_odd = self.delimiter == b',' && !found.grouped && !is_learnt;
                let comma = is_odd.then(|| cells().find(is_comma)).flatten();
                let point = beside_hundreds('.').filter(|&(_, sure)| sure && found.decimal == '.');
                (found, comma.or(point.map(|(cell, _)| cell)))
            }
            (None, Some(own)) if own.decimal == ',' => match point() {
                // Between commas, a point is the usual decimal mark, whatever the model saw.
                Some(cell) if self.delimiter == b',' => (Notation::PLAIN, Some(cell)),
                Some(cell) => (Notation::COMMA, Some(cell).filter(|_| !own.grouped)),
                None => (own, None),
            },
            (None, _) => match (beside_hundreds('.'), beside_hundreds(','), learnt) {
                (Some((cell, true)), None, None) => (Notation::COMMA, Some(cell)),
                (None, Some((cell, true)), None) => (Notation::POINT, Some(cell)),
                (_, _, Some(Notation::POINT)) => (Notation::POINT, None),
                (Some((cell, _)), ..) => (Notation::PLAIN, Some(cell)),
                _ => (Notation::PLAIN, point().filter(|_| self.delimiter == b';')),
            },
        };
        (notation, doubtful.map(|cell| doubt_about(cell, notation)))
    }
}

fn doubt_about(cell: &str, notation: Notation) -> String {
    format!(
        "{} is read as {}; {} or {} settles the decimal mark",
        quote(cell),
        notation.parse(cell).unwrap_or(f64::NAN),
        DECIMAL.to("."),
        DECIMAL.to(",")
    )
}

/// A cell such as `1.250` in a column that also has `850` and no other kind of number, and whether
/// `mark` surely parts thousands: whoever writes 1.25 as `1.250` would have written `850.000`.
fn beside_hundreds<'a>(column: &[&'a str], mark: char) -> Option<(&'a str, bool)> {
    let (grouped, fraction) = match mark {
        '.' => (Notation::COMMA, Notation::POINT),
        _ => (Notation::POINT, Notation::COMMA),
    };
    let (mut marked, mut largest_bare) = (Vec::new(), 0.0f64);
    for &cell in column {
        let number = grouped
            .parse(cell)
            .filter(|_| !cell.contains(grouped.decimal))?;
        match cell.contains(mark) {
            true => marked.push(cell),
            false => largest_bare = largest_bare.max(number),
        }
    }
    let padded = marked.iter().find(|cell| cell.ends_with('0'));
    let is_smaller = |cell: &&&str| fraction.parse(cell).is_some_and(|x| x < largest_bare);
    let is_sure = padded.is_some() && 2 * marked.iter().filter(is_smaller).count() > marked.len();
    let example = padded.or(marked.first())?;
    (100.0..1000.0)
        .contains(&largest_bare)
        .then_some((example, is_sure))
}
