//! Tables for a terminal.

use std::fmt;

use clforge_trace::Printable;

/// A longer name gets a line to itself.
const WIDEST_NAME: usize = 48;

/// The first row has the headings, and the first column the names. A column with no content is left out.
pub fn write(f: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let Some((headings, body)) = rows.split_first() else { return Ok(()) };
    let names: Vec<String> = rows.iter().map(|row| Printable(&row[0]).to_string()).collect();
    let lengths = names.iter().map(|name| name.chars().count());
    let name_width = lengths.filter(|length| *length <= WIDEST_NAME).max().unwrap_or(0);
    let columns: Vec<(usize, usize)> = (1..headings.len())
        .filter(|&column| body.iter().any(|row| !row[column].is_empty()))
        .map(|column| (column, rows.iter().map(|row| row[column].len()).max().unwrap_or(0)))
        .collect();
    for (row, name) in rows.iter().zip(&names) {
        let mut line = match name.chars().count() <= name_width {
            true => format!("{name:name_width$}"),
            false => format!("{name}\n{:name_width$}", ""),
        };
        line.extend(columns.iter().map(|&(column, width)| format!("  {:>width$}", row[column])));
        writeln!(f, "{}", line.trim_end())?;
    }
    Ok(())
}
