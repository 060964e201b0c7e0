//! A Parquet file that is written row by row.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;

/// A group of rows is written when it has this many, or this much text.
const MOST_ROWS: usize = 1 << 16;
const MOST_TEXT_BYTES: usize = 1 << 25;

/// Integers are signed, since Spark has no others.
#[derive(Clone, Copy)]
pub enum Type {
    Integer,
    Boolean,
    Text,
}

/// A cell of a column of the same [`Type`].
pub enum Cell<'a> {
    Null,
    Integer(u64),
    Boolean(bool),
    Text(&'a str),
}

impl From<u64> for Cell<'_> {
    fn from(number: u64) -> Self {
        Self::Integer(number)
    }
}

impl From<u32> for Cell<'_> {
    fn from(number: u32) -> Self {
        Self::Integer(number.into())
    }
}

impl From<bool> for Cell<'_> {
    fn from(truth: bool) -> Self {
        Self::Boolean(truth)
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(cell: Option<T>) -> Self {
        cell.map_or(Self::Null, Into::into)
    }
}

#[derive(Default)]
struct Column {
    /// 1 for each row that has a value, and 0 for a null.
    levels: Vec<i16>,
    /// The values, or where each text ends.
    numbers: Vec<i64>,
    text: Vec<u8>,
}

impl Column {
    fn write(self, type_: Type, out: &mut SerializedColumnWriter) -> Result<usize, ParquetError> {
        let levels = Some(&self.levels[..]);
        match type_ {
            Type::Integer => out.typed::<Int64Type>().write_batch(&self.numbers, levels, None),
            Type::Boolean => {
                let truths: Vec<bool> = self.numbers.iter().map(|&number| number != 0).collect();
                out.typed::<BoolType>().write_batch(&truths, levels, None)
            }
            Type::Text => {
                let (all, mut start) = (ByteArray::from(self.text), 0);
                let text = |&end: &i64| {
                    let start = std::mem::replace(&mut start, end as usize);
                    all.slice(start, end as usize - start)
                };
                let texts: Vec<ByteArray> = self.numbers.iter().map(text).collect();
                out.typed::<ByteArrayType>().write_batch(&texts, levels, None)
            }
        }
    }
}

pub struct Table {
    writer: SerializedFileWriter<File>,
    columns: Vec<(Type, Column)>,
    rows: usize,
    text_bytes: usize,
}

impl Table {
    pub fn create<'a>(
        path: &Path,
        columns: impl Iterator<Item = &'a (&'a str, Type)>,
    ) -> io::Result<Self> {
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let (mut fields, mut empty) = (String::new(), Vec::new());
        for &(name, type_) in columns {
            fields += &match type_ {
                Type::Integer => format!("optional int64 {name};"),
                Type::Boolean => format!("optional boolean {name};"),
                Type::Text => format!("optional binary {name} (STRING);"),
            };
            if let Type::Integer = type_ {
                properties = properties
                    .set_column_dictionary_enabled(name.into(), false)
                    .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
            }
            empty.push((type_, Column::default()));
        }
        let schema =
            parse_message_type(&format!("message clforge {{ {fields} }}")).map_err(cause)?;
        let writer = SerializedFileWriter::new(
            File::create(path)?,
            Arc::new(schema),
            Arc::new(properties.build()),
        );
        Ok(Self { writer: writer.map_err(cause)?, columns: empty, rows: 0, text_bytes: 0 })
    }

    pub fn push<'a>(&mut self, row: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        for ((_, column), cell) in self.columns.iter_mut().zip(row) {
            let number = match cell {
                Cell::Null => None,
                Cell::Integer(number) => Some(number.try_into().unwrap_or(i64::MAX)),
                Cell::Boolean(truth) => Some(truth.into()),
                Cell::Text(text) => {
                    column.text.extend(text.as_bytes());
                    self.text_bytes += text.len();
                    Some(column.text.len() as i64)
                }
            };
            column.levels.push(number.is_some().into());
            column.numbers.extend(number);
        }
        self.rows += 1;
        if self.rows >= MOST_ROWS || self.text_bytes >= MOST_TEXT_BYTES {
            self.flush().map_err(cause)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.flush().map_err(cause)?;
        }
        self.writer.close().map(drop).map_err(cause)
    }

    fn flush(&mut self) -> Result<(), ParquetError> {
        let mut group = self.writer.next_row_group()?;
        for (type_, column) in &mut self.columns {
            if let Some(mut out) = group.next_column()? {
                std::mem::take(column).write(*type_, &mut out)?;
                out.close()?;
            }
        }
        (self.rows, self.text_bytes) = (0, 0);
        group.close().map(drop)
    }
}

/// A full disk should read as one.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => {
            inner.downcast().map_or_else(io::Error::other, |error| *error)
        }
        error => io::Error::other(error),
    }
}
