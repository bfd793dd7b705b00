//! Parquet, with a null for each missing value.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::table::{Blocks, Cells, rows_of};

const ROW_GROUP_CELLS: usize = 1 << 23;

/// One column of the row group that is being gathered.
struct Column {
    values: Values,
    /// 1 for each value and 0 for each null.
    levels: Vec<i16>,
}

enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    Text(Vec<ByteArray>),
}

/// It writes to memory, which is drained after each row group, since it demands a `Send` sink.
struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    rows: usize,
}

pub fn write(out: &mut dyn Write, names: &[String], blocks: Blocks<'_>) -> io::Result<()> {
    let mut writer = None;
    blocks(&mut |block| {
        let writer = match &mut writer {
            Some(writer) => writer,
            None => writer.insert(Writer::new(names, block)?),
        };
        writer.gather(block);
        if writer.rows * names.len() >= ROW_GROUP_CELLS {
            writer.end_row_group()?;
            out.write_all(&take(writer.file.inner_mut()))?;
        }
        Ok(())
    })?;
    let empty = ArrayView2::from_shape((0, names.len()), &[]).map_err(io::Error::other)?;
    let mut writer = writer.map_or_else(|| Writer::new(names, &[Cells::F64(empty)]), Ok)?;
    if writer.rows > 0 {
        writer.end_row_group()?;
    }
    out.write_all(&writer.file.into_inner()?)
}

impl Writer {
    fn new(names: &[String], block: &[Cells<'_>]) -> Result<Self> {
        let kinds = (block.iter()).flat_map(|cells| std::iter::repeat_n(cells, cells.shape().1));
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, kind) in names.iter().zip(kinds) {
            let (physical, values) = match kind {
                Cells::F32(_) => (Physical::FLOAT, Values::F32(Vec::new())),
                Cells::F64(_) => (Physical::DOUBLE, Values::F64(Vec::new())),
                Cells::Text(_) => (Physical::BYTE_ARRAY, Values::Text(Vec::new())),
            };
            let field = Type::primitive_type_builder(name, physical)
                .with_repetition(Repetition::OPTIONAL)
                .with_logical_type(matches!(kind, Cells::Text(_)).then_some(LogicalType::String));
            fields.push(Arc::new(field.build()?));
            let levels = Vec::new();
            columns.push(Column { values, levels });
        }
        let schema = Type::group_type_builder("schema").with_fields(fields);
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .build();
        let file =
            SerializedFileWriter::new(Vec::new(), schema.build()?.into(), properties.into())?;
        Ok(Self {
            file,
            columns,
            rows: 0,
        })
    }

    fn gather(&mut self, block: &[Cells<'_>]) {
        fn extend<T>(
            to: &mut Vec<T>,
            levels: &mut Vec<i16>,
            cells: impl Iterator<Item = Option<T>>,
        ) {
            let noted = cells.inspect(|cell| levels.push(cell.is_some().into()));
            to.extend(noted.flatten());
        }
        fn numbers<T: Copy + Into<f64>>(x: ArrayView1<'_, T>) -> impl Iterator<Item = Option<T>> {
            (x.into_iter()).map(|&x| (!x.into().is_nan()).then_some(x))
        }
        let sources =
            (block.iter()).flat_map(|cells| (0..cells.shape().1).map(move |j| (cells, j)));
        for (Column { values, levels }, (cells, j)) in self.columns.iter_mut().zip(sources) {
            match (values, cells) {
                (Values::F32(to), Cells::F32(x)) => extend(to, levels, numbers(x.column(j))),
                (Values::F64(to), Cells::F64(x)) => extend(to, levels, numbers(x.column(j))),
                (Values::Text(to), Cells::Text(texts)) => {
                    let texts = texts.iter().map(|text| text.as_deref().map(Into::into));
                    extend(to, levels, texts);
                }
                // The parquet crate then refuses the row group, whose columns differ in length.
                _ => {}
            }
        }
        self.rows += rows_of(block);
    }

    fn end_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let Some(mut writer) = group.next_column()? else {
                break;
            };
            let levels = Some(&take(&mut column.levels)[..]);
            match &mut column.values {
                Values::F32(x) => (writer.typed::<FloatType>()).write_batch(&take(x), levels, None),
                Values::F64(x) => writer
                    .typed::<DoubleType>()
                    .write_batch(&take(x), levels, None),
                Values::Text(x) => {
                    (writer.typed::<ByteArrayType>()).write_batch(&take(x), levels, None)
                }
            }?;
            writer.close()?;
        }
        self.rows = 0;
        group.close().map(drop)
    }
}
