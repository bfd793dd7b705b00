//! A row-major `.npy` array: float32 if every column is, and otherwise float64.

use std::io::{self, Write};

use ndarray::{Array2, Axis};
use ndarray_npy::WritableElement;
use ndarray_npy::npy::header::{Header, Layout};

use crate::base::wording::quote;
use crate::table::{Blocks, Cells, numeric_value, rows_of};

pub fn write(out: &mut dyn Write, shape: (usize, usize), blocks: Blocks<'_>) -> io::Result<()> {
    let mut unwritten_shape = Some(shape);
    let (mut singles, mut doubles) = (Array2::<f32>::default((0, 0)), Array2::default((0, 0)));
    blocks(&mut |block| {
        if block.iter().all(|cells| matches!(cells, Cells::F32(_))) {
            header::<f32>(out, unwritten_shape.take())?;
            join(out, block, &mut singles, |x| x as f32)
        } else {
            header::<f64>(out, unwritten_shape.take())?;
            join(out, block, &mut doubles, |x| x)
        }
    })?;
    header::<f64>(out, unwritten_shape)
}

fn header<T: WritableElement>(
    out: &mut dyn Write,
    shape: Option<(usize, usize)>,
) -> io::Result<()> {
    let Some((rows, columns)) = shape else {
        return Ok(());
    };
    let header = Header {
        type_descriptor: T::type_descriptor(),
        layout: Layout::Standard,
        shape: vec![rows, columns],
    };
    out.write_all(&header.to_bytes().map_err(io::Error::other)?)
}

/// Writes the parts of a block side by side, by way of `joined`.
fn join<T: bytemuck::Pod + Default>(
    out: &mut dyn Write,
    block: &[Cells<'_>],
    joined: &mut Array2<T>,
    narrow: impl Fn(f64) -> T,
) -> io::Result<()> {
    let shape = (rows_of(block), block.iter().map(|c| c.shape().1).sum());
    if joined.dim() != shape {
        *joined = Array2::default(shape);
    }
    let mut rest = joined.view_mut();
    for cells in block {
        let mut part;
        (part, rest) = rest.split_at(Axis(1), cells.shape().1);
        match cells {
            Cells::F32(x) => part.zip_mut_with(x, |cell, &x| *cell = narrow(x.into())),
            Cells::F64(x) => part.zip_mut_with(x, |cell, &x| *cell = narrow(x)),
            Cells::Text(texts) => {
                for (cell, text) in part.iter_mut().zip(texts) {
                    *cell = narrow(text.as_deref().map_or(Ok(f64::NAN), number)?);
                }
            }
        }
    }
    out.write_all(bytemuck::cast_slice(joined.as_slice().unwrap_or_default()))
}

fn number(text: &str) -> io::Result<f64> {
    numeric_value(text).ok_or_else(|| {
        let text = quote(text);
        io::Error::other(format!(
            ".npy cannot hold the text {text}; write .csv or .parquet"
        ))
    })
}
