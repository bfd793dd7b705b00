//! Sparse rows out, without their zeros.

use std::io::{self, Write};
use std::path::Path;

use ndarray::aview1;
use ndarray_npy::npy::header::{Header, Layout};
use ndarray_npy::{WritableElement, WriteNpyExt};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::write::{extension_of, is_libsvm, write_packed};
use crate::{Error, Result};

/// Takes the column and the value of each entry of the next row, in order, and its targets.
pub type RowSink<'s> = dyn FnMut(&[(usize, f32)], &[f64]) -> io::Result<()> + 's;

/// Hands each row in turn to a sink.
pub type EachRow<'r> = &'r dyn Fn(&mut RowSink<'_>) -> io::Result<()>;

/// Whether the extension is that of LIBSVM, or of SciPy's `.npz`.
pub fn is_sparse_format(path: &Path) -> bool {
    let extension = extension_of(path);
    is_libsvm(&extension) || extension == "npz"
}

/// Writes rows of this many features and targets, atomically. `.npz` has the targets as its last
/// columns.
pub fn write_sparse(
    path: &Path,
    (columns, targets): (usize, usize),
    rows: EachRow<'_>,
) -> Result<()> {
    match is_libsvm(&extension_of(path)) {
        true if targets > 1 => Err(Error::Options(format!(
            "{}: LIBSVM holds one target; use .npz",
            path.display()
        ))),
        true => write_packed(path, |out| libsvm(out, rows)),
        false => write_packed(path, |out| npz(out, (columns, targets), rows)),
    }
}

fn libsvm(out: &mut dyn Write, rows: EachRow<'_>) -> io::Result<()> {
    let (mut line, mut digits) = (Vec::new(), zmij::Buffer::new());
    let mut number = |line: &mut Vec<u8>, value: f32| {
        let text = digits.format(value);
        line.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    };
    rows(&mut |entries, targets| {
        line.clear();
        targets.iter().for_each(|&y| number(&mut line, y as f32));
        for &(column, value) in entries.iter().filter(|entry| entry.1 != 0.0) {
            write!(line, " {}:", column + 1)?;
            number(&mut line, value);
        }
        line.push(b'\n');
        out.write_all(&line)
    })
}

/// What `scipy.sparse.save_npz` makes of a CSR matrix. Each array starts with its length, so all
/// the rows are gathered first.
fn npz(
    out: &mut dyn Write,
    (columns, targets): (usize, usize),
    rows: EachRow<'_>,
) -> io::Result<()> {
    let (mut starts, mut indices, mut values) = (vec![0_i64], Vec::new(), Vec::new());
    rows(&mut |entries, targets| {
        let targets = (columns..).zip(targets.iter().map(|&y| y as f32));
        let all = entries.iter().copied().chain(targets);
        for (column, value) in all.filter(|entry| entry.1 != 0.0) {
            indices.push(column as i32);
            values.push(value);
        }
        starts.push(values.len() as i64);
        Ok(())
    })?;
    let shape = [starts.len() as i64 - 1, (columns + targets) as i64];
    let mut archive = ZipWriter::new_stream(out);
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut add = |name: &str, write: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        archive.start_file(format!("{name}.npy"), options.large_file(true))?;
        write(&mut archive)
    };
    add("format", &write_format)?;
    add("shape", &|out| write_array(out, &shape))?;
    add("indptr", &|out| write_array(out, &starts))?;
    add("indices", &|out| write_array(out, &indices))?;
    add("data", &|out| write_array(out, &values))?;
    archive.finish()?;
    Ok(())
}

fn write_array<T: WritableElement>(out: &mut dyn Write, values: &[T]) -> io::Result<()> {
    aview1(values).write_npy(out).map_err(io::Error::other)
}

fn write_format(out: &mut dyn Write) -> io::Result<()> {
    let header = Header {
        type_descriptor: "'|S3'".parse().map_err(io::Error::other)?,
        layout: Layout::Standard,
        shape: Vec::new(),
    };
    out.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
    out.write_all(b"csr")
}
