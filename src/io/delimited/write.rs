//! CSV and TSV, with the shortest digits that read back exactly.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use crate::table::{Blocks, Cells, rows_of};

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers are left be.
pub fn spreadsheet_safe(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let is_number = || (text.replacen(',', ".", 1).parse()).is_ok_and(f64::is_finite);
    match is_formula && !is_number() {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

pub fn write(
    out: &mut dyn Write,
    delimiter: u8,
    names: &[String],
    blocks: Blocks<'_>,
) -> io::Result<()> {
    let header = names
        .iter()
        .map(|name| Cells::Text(vec![Some(name.into())]));
    out.write_all(&format(&header.collect::<Vec<_>>(), 0..1, delimiter)?)?;
    let step = (16_384 / names.len().max(1)).max(1);
    blocks(&mut |block| {
        let rows = rows_of(block);
        let starts = (0..rows).into_par_iter().step_by(step);
        let texts = starts.map(|start| format(block, start..rows.min(start + step), delimiter));
        let texts: Vec<_> = texts.collect::<io::Result<_>>()?;
        texts.iter().try_for_each(|text| out.write_all(text))
    })
}

fn format(block: &[Cells<'_>], rows: Range<usize>, delimiter: u8) -> io::Result<Vec<u8>> {
    fn number<T: zmij::Float + Into<f64>>(out: &mut csv::Writer<Vec<u8>>, x: T) -> csv::Result<()> {
        let mut digits = zmij::Buffer::new();
        let text = if x.into().is_nan() {
            ""
        } else {
            digits.format(x)
        };
        out.write_field(text.strip_suffix(".0").unwrap_or(text))
    }
    let mut builder = csv::WriterBuilder::new();
    let mut out = builder.delimiter(delimiter).from_writer(Vec::new());
    for row in rows {
        for cells in block {
            match cells {
                Cells::F32(x) => x.row(row).iter().try_for_each(|&x| number(&mut out, x)),
                Cells::F64(x) => x.row(row).iter().try_for_each(|&x| number(&mut out, x)),
                Cells::Text(texts) => {
                    let text = spreadsheet_safe(texts[row].as_deref().unwrap_or_default());
                    out.write_field(text.as_bytes())
                }
            }?;
        }
        out.write_record(None::<&[u8]>)?;
    }
    out.into_inner().map_err(|fault| fault.into_error())
}
