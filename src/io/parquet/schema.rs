//! What a Parquet file says about its columns: in its own schema, in Arrow's and in pandas'.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{MessageHeaderRef, MessageRef, TimeUnit, TypeRef};

use super::chunk::each_row;
use crate::table::tidy;

pub type File = SerializedFileReader<Bytes>;

/// A column at the root of the schema.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub leaf: usize,
    pub kind: Kind,
    /// Whether it is pandas' index.
    pub is_index: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Text,
    Categories,
    Duration(&'static str),
    /// Lists of so many numbers each.
    Block(usize),
    Nested,
}

pub fn fields(file: &File) -> ParquetResult<Vec<Field>> {
    let metadata = file.metadata().file_metadata();
    let note = |key: &str| {
        let notes = metadata.key_value_metadata()?;
        notes.iter().find(|note| note.key == key)?.value.as_deref()
    };
    let arrow = note("ARROW:schema")
        .and_then(arrow_kinds)
        .unwrap_or_default();
    let pandas: Option<serde_json::Value> = note("pandas").and_then(|json| json.parse().ok());
    let index = pandas
        .as_ref()
        .and_then(|notes| notes["index_columns"].as_array());

    let schema = metadata.schema_descr();
    let roots = schema.root_schema().get_fields();
    let mut leaves = vec![Vec::new(); roots.len()];
    (0..schema.num_columns()).for_each(|leaf| leaves[schema.get_column_root_idx(leaf)].push(leaf));
    let mut fields = Vec::new();
    for (root, leaves) in roots.iter().zip(leaves) {
        let (name, declared) = (root.name(), arrow.get(root.name()).copied());
        let kind = match leaves[..] {
            [leaf] => kind(file, leaf, &schema.column(leaf), declared)?,
            _ => Kind::Nested,
        };
        // An index without a name is no part of the table at all.
        if !name.starts_with("__index_level_") && name != "__null_dask_index__" {
            fields.push(Field {
                name: tidy(name).into(),
                leaf: leaves.first().copied().unwrap_or_default(),
                kind,
                is_index: index.is_some_and(|index| index.iter().any(|own| own == name)),
            });
        }
    }
    Ok(fields)
}

fn kind(
    file: &File,
    leaf: usize,
    column: &ColumnDescriptor,
    arrow: Option<Kind>,
) -> ParquetResult<Kind> {
    let is_decimal = column.converted_type() == ConvertedType::DECIMAL;
    let is_text = match column.physical_type() {
        Type::BYTE_ARRAY => !is_decimal,
        Type::FIXED_LEN_BYTE_ARRAY => {
            !is_decimal && column.logical_type_ref() != Some(&LogicalType::Float16)
        }
        _ => false,
    };
    Ok(
        match (column.max_rep_level(), column.path().parts().len(), arrow) {
            (0, 1, _) if is_text => Kind::Text,
            (0, 1, Some(kind @ (Kind::Categories | Kind::Duration(_)))) if !is_decimal => kind,
            (0, 1, _) => Kind::Plain,
            (1, ..=3, _) if is_text => Kind::Nested,
            (1, ..=3, Some(Kind::Block(width @ 1..))) => Kind::Block(width),
            (1, ..=3, _) if file.num_row_groups() > 0 => {
                let width = match file.get_row_group(0)?.get_column_reader(leaf)? {
                    ColumnReader::FloatColumnReader(reader) => common_length(reader, column)?,
                    ColumnReader::DoubleColumnReader(reader) => common_length(reader, column)?,
                    ColumnReader::Int32ColumnReader(reader) => common_length(reader, column)?,
                    ColumnReader::Int64ColumnReader(reader) => common_length(reader, column)?,
                    ColumnReader::FixedLenByteArrayColumnReader(r) => common_length(r, column)?,
                    _ => None,
                };
                width.map_or(Kind::Nested, Kind::Block)
            }
            _ => Kind::Nested,
        },
    )
}

/// The length that the first lists share. pandas stores embeddings as lists of no declared length.
fn common_length<T: DataType>(
    reader: ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
) -> ParquetResult<Option<usize>> {
    const LISTS_TRIED: usize = 256;
    let mut lengths = Vec::new();
    each_row(reader, column, usize::MAX, |row| {
        lengths.extend((!matches!(row, [None])).then_some(row.len()));
        Ok(lengths.len() < LISTS_TRIED)
    })?;
    let first = lengths.first().copied();
    Ok(first.filter(|first| lengths.iter().all(|length| length == first)))
}

/// The types that Parquet lacks, and that Arrow's writers note beside it.
fn arrow_kinds(encoded: &str) -> Option<HashMap<String, Kind>> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    // A marker and a length come first.
    let message = if bytes.starts_with(&[0xff; 4]) {
        bytes.get(8..)?
    } else {
        &bytes
    };
    let MessageHeaderRef::Schema(schema) =
        MessageRef::read_as_root(message).ok()?.header().ok()??
    else {
        return None;
    };
    let mut kinds = HashMap::new();
    for field in schema.fields().ok()??.into_iter().flatten() {
        let kind = match field.type_().ok().flatten() {
            _ if field.dictionary().ok()?.is_some() => Kind::Categories,
            Some(TypeRef::FixedSizeList(list)) => {
                Kind::Block(list.list_size().ok()?.try_into().ok()?)
            }
            Some(TypeRef::Duration(duration)) => Kind::Duration(match duration.unit().ok()? {
                TimeUnit::Second => "s",
                TimeUnit::Millisecond => "ms",
                TimeUnit::Microsecond => "us",
                TimeUnit::Nanosecond => "ns",
            }),
            _ => continue,
        };
        kinds.insert(field.name().ok()??.to_owned(), kind);
    }
    Some(kinds)
}
