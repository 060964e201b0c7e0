//! The report as text and as Markdown.

use super::{Change, Event, Kind, Report};
use crate::problem::Printable;
use crate::text::{self, markdown_code};

pub fn text(report: &Report) -> String {
    let mut lines = vec![format!("From {} to {}", report.old, report.new)];
    for section in sections(report) {
        lines.extend([String::new(), heading(section)]);
        for change in section {
            let sign = match change.change {
                Event::Added => '+',
                Event::Removed => '-',
                Event::Changed => '~',
            };
            let value = value(change, str::to_owned).map(|value| format!(": {value}"));
            let marks =
                Some(marks(change)).filter(|it| !it.is_empty()).map(|it| format!("  [{it}]"));
            let [value, marks] = [value, marks].map(Option::unwrap_or_default);
            lines.push(format!("  {sign} {}{value}{marks}", change.name));
            lines.extend(change.notes.iter().map(|note| format!("      {note}")));
        }
    }
    lines.extend([String::new(), summary(report)]);
    lines.iter().map(|line| format!("{}\n", Printable(line))).collect()
}

pub fn markdown(report: &Report) -> String {
    let [old, new] = [report.old, report.new].map(text::markdown);
    let mut page = format!("# From {old} to {new}\n\n{}\n", summary(report));
    for section in sections(report) {
        page += &format!(
            "\n## {}\n\n| Name | Change | Details | Marks |\n|---|---|---|---|\n",
            heading(section)
        );
        for change in section {
            let notes = change.notes.iter().map(|note| with_code_spans(note));
            let details = Vec::from_iter(value(change, markdown_code).into_iter().chain(notes));
            let (name, verb) = (markdown_code(&change.name), verb(change.change));
            page += &format!("| {name} | {verb} | {} | {} |\n", details.join("; "), marks(change));
        }
    }
    page
}

/// A note sets C text between backticks.
fn with_code_spans(note: &str) -> String {
    let styles = [text::markdown as fn(&str) -> String, markdown_code].into_iter().cycle();
    note.split('`').zip(styles).map(|(part, style)| style(part)).collect()
}

fn sections<'a>(report: &'a Report) -> impl Iterator<Item = &'a [Change]> {
    report.changes.chunk_by(|a, b| a.kind == b.kind)
}

/// "Commands: 7 added, 1 changed"
fn heading(section: &[Change]) -> String {
    let runs = section.chunk_by(|a, b| a.change == b.change);
    let counts = Vec::from_iter(runs.map(|run| format!("{} {}", run.len(), verb(run[0].change))));
    format!("{:?}s: {}", section[0].kind, counts.join(", "))
}

fn verb(event: Event) -> &'static str {
    match event {
        Event::Added => "added",
        Event::Removed => "removed",
        Event::Changed => "changed",
    }
}

/// The declaration or the value, where that is short and the notes do not tell it.
fn value(change: &Change, style: fn(&str) -> String) -> Option<String> {
    let explained = change.change == Event::Changed && !change.notes.is_empty();
    let sides = change.old.iter().chain(&change.new).filter(|side| !side.is_empty());
    let sides = Vec::from_iter(sides.map(|side| style(side)));
    let is_long = matches!(change.kind, Kind::Command | Kind::Struct);
    (!explained && !is_long && !sides.is_empty()).then(|| sides.join(" to "))
}

fn marks(change: &Change) -> String {
    let marks = [
        (change.breaks_abi, "breaks C ABI"),
        (change.breaks_rust, "breaks Rust"),
        (change.experimental, "experimental"),
    ];
    Vec::from_iter(marks.into_iter().filter_map(|(set, mark)| set.then_some(mark))).join(", ")
}

fn summary(report: &Report) -> String {
    let count = |breaks: fn(&Change) -> bool| {
        let breaking = report.changes.iter().filter(|change| breaks(change));
        let experimental = breaking.clone().filter(|change| change.experimental).count();
        format!("{} ({experimental} experimental)", breaking.count())
    };
    match report.changes.len() {
        0 => "No changes.".to_owned(),
        all => format!(
            "Changes: {all}. Breaking the C ABI: {}. Breaking Rust callers: {}.",
            count(|change| change.breaks_abi),
            count(|change| change.breaks_rust),
        ),
    }
}
