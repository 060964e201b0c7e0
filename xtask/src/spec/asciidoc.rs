//! Finds the rows of query and property tables in AsciiDoc source, without running AsciiDoc.

use super::Row;
use crate::c::CType;
use crate::model::GroupKind;
use crate::problem::Place;

/// Marks the place where the specification defines a name, as against mentions it.
const ANCHOR: &str = "_anchor";

struct Cell {
    line: usize,
    text: String,
}

pub fn rows(file: &Place, text: &str) -> Vec<Row> {
    tables(text).iter().flat_map(|cells| table_rows(file, cells).unwrap_or_default()).collect()
}

/// The cells of each table. Every conditional part counts, since each is true of some build.
fn tables(text: &str) -> Vec<Vec<Cell>> {
    let mut tables = Vec::new();
    let mut open: Option<Vec<Cell>> = None;
    let mut commented = false;
    for (line, text) in (1..).zip(text.lines().map(str::trim_end)) {
        commented ^= text.starts_with("////") && text.trim_start_matches('/').is_empty();
        if commented || text.starts_with("//") {
            continue;
        }
        if text.starts_with("|===") {
            match open.take() {
                Some(cells) => tables.push(cells),
                None => open = Some(Vec::new()),
            }
        } else if let Some(cells) = &mut open {
            add_line(cells, line, without_directive(text));
        }
    }
    tables
}

/// `ifdef::name[text]` stands for its text. The other directives hold none.
fn without_directive(line: &str) -> &str {
    match line.split_once("::") {
        Some(("ifdef" | "ifndef", rest)) => {
            rest.split_once('[').and_then(|(_, text)| text.strip_suffix(']')).unwrap_or_default()
        }
        Some(("endif" | "ifeval" | "include", _)) => "",
        _ => line,
    }
}

fn add_line(cells: &mut Vec<Cell>, line: usize, text: &str) {
    let text = text.replace("\\|", " ");
    let mut parts = text.split('|').enumerate().peekable();
    while let Some((index, mut part)) = parts.next() {
        if index > 0 {
            cells.push(Cell { line, text: String::new() });
        }
        // A style or a span, such as `a|` or `2+|`, belongs to the next cell.
        let specifier = part.rsplit(' ').next().unwrap_or_default();
        let spans = specifier.trim_end_matches(['a', 'h', 'm']);
        if parts.peek().is_some()
            && spans.chars().all(|c| c.is_ascii_digit() || ".+<^>".contains(c))
        {
            part = &part[..part.len() - specifier.len()];
        }
        cells.last_mut().into_iter().for_each(|cell| cell.text.extend([part, " "]));
    }
}

/// Nothing for a table of another kind.
fn table_rows(file: &Place, cells: &[Cell]) -> Option<Vec<Row>> {
    let texts: Vec<String> = cells.iter().map(|cell| plain(&cell.text)).collect();
    let starts_row = |text: &String| text.trim_start_matches('*').starts_with("CL_");
    let width = texts.iter().position(starts_row)?;
    let headings = texts[..width].iter().map(|text| text.trim_matches('*').to_ascii_lowercase());
    let headings: Vec<String> = headings.collect();
    let column = |wanted: &str| headings.iter().position(|heading| heading == wanted);

    let of_properties = ["property value", "property type", "partition value"];
    let (kind, type_column) = match (column("return type"), column("type")) {
        (Some(found), _) => (GroupKind::Info, found),
        (_, Some(found)) if headings[0].contains("info") => (GroupKind::Info, found),
        (_, Some(found)) if headings[0].contains("propert") => (GroupKind::Properties, found),
        _ => (GroupKind::Properties, of_properties.into_iter().find_map(column)?),
    };
    let input_column = column("input type");

    let mut rows = Vec::new();
    let mut start = width;
    while let Some(row) = texts.get(start..start + width) {
        // A cell that spans columns is skipped, and the next name starts a row again.
        if !starts_row(&row[0]) {
            start += 1;
            continue;
        }
        let names = names(&row[0]);
        let types: Vec<&str> = row[type_column].split(" or ").collect();
        for (index, name) in names.iter().enumerate() {
            // "A or A_KHR" may have "type or type_khr".
            let text = types[if types.len() == names.len() { index } else { 0 }];
            rows.push(Row {
                place: file.at(cells[start].line),
                kind,
                name: (*name).to_owned(),
                text: text.to_owned(),
                c_type: c_type(text),
                input: input_column.and_then(|column| input(&row[column])),
                mentions_null: row[width - 1].contains("NULL"),
            });
        }
        start += width;
    }
    Some(rows)
}

/// A cell on one line, without footnotes and markup.
fn plain(cell: &str) -> String {
    let mut parts = cell.split("footnote:");
    let first = parts.next().unwrap_or_default();
    let after_notes = parts.map(|part| part.split_once(']').map_or("", |(_, rest)| rest));
    let mut text = String::from_iter([first].into_iter().chain(after_notes));
    text = text.replace("{zwsp}", "").replace("{blank}", "");
    // `{cl_uint_TYPE}` is a type's macro, but `{CL_DEVICE_TYPE}` is a name.
    let unsuffixed = |part: &str| match part.rsplit_once('{') {
        Some((_, name)) if !name.starts_with("CL_") => part.replace("_TYPE}", ""),
        _ => part.to_owned(),
    };
    text = text.split_inclusive('}').map(unsuffixed).collect();
    text.retain(|c| !"{}`+\\".contains(c));
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn names(cell: &str) -> Vec<&str> {
    let words = cell.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names = words.filter(|word| word.starts_with("CL_"));
    let defined: Vec<&str> = names.clone().filter_map(|name| name.strip_suffix(ANCHOR)).collect();
    if defined.is_empty() { names.collect() } else { defined }
}

fn c_type(text: &str) -> Option<CType> {
    let bold = text.strip_prefix('*').and_then(|text| text.strip_suffix('*'));
    bold.unwrap_or(text).replace("unsigned_", "unsigned ").parse().ok()
}

/// The column has "ignored" for a query without input, and a pointer for an array.
fn input(text: &str) -> Option<CType> {
    Some(match c_type(text).filter(|found| !found.is("ignored"))? {
        CType::Pointer { to, .. } => CType::Array { of: to, length: None },
        other => other,
    })
}
