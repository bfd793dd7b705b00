//! A table with its footnotes, as plain text, Markdown, LaTeX or HTML.

use unicode_width::UnicodeWidthStr;

use super::table::{Align, Table};
use super::text::harmless;

/// Users' text may stand in the headings, the notes and the columns that are aligned left. The other
/// columns hold only numbers and gradfit's own words.
pub struct Section {
    pub table: Table,
    pub notes: Vec<String>,
    /// The row that a rule stands above, where the format has rules.
    pub foot: Option<usize>,
}

impl From<Table> for Section {
    fn from(table: Table) -> Self {
        Self {
            table,
            notes: Vec::new(),
            foot: None,
        }
    }
}

impl Section {
    pub fn noted(table: Table, notes: impl IntoIterator<Item = String>) -> Self {
        Self {
            notes: notes.into_iter().collect(),
            ..table.into()
        }
    }

    pub fn text(&self) -> String {
        let notes = self.notes.iter().map(|note| harmless(note) + "\n");
        self.table.render() + &String::from_iter(notes)
    }

    /// The headings, and then each row.
    fn lines(&self, text: fn(&str) -> String, number: fn(&str) -> String) -> Vec<Vec<String>> {
        let cell = |(cell, (_, align)): (&String, (&str, Align))| match align {
            Align::Left => text(cell),
            Align::Right | Align::Point => number(cell),
        };
        let row = |row: &Vec<String>| row.iter().zip(self.table.columns()).map(cell).collect();
        let headings = self
            .table
            .columns()
            .map(|(heading, _)| text(heading))
            .collect();
        [headings]
            .into_iter()
            .chain(self.table.rows().iter().map(row))
            .collect()
    }

    fn sides<T: Copy>(&self, left: T, right: T) -> Vec<T> {
        let side = |(_, align)| if align == Align::Left { left } else { right };
        self.table.columns().map(side).collect()
    }

    pub fn markdown(&self) -> String {
        let mut lines = self.lines(markdown, str::to_owned);
        lines.insert(
            1,
            self.sides(":--", "--:")
                .into_iter()
                .map(String::from)
                .collect(),
        );
        let lines = self
            .padded(lines)
            .map(|cells| format!("| {} |\n", cells.join(" | ")));
        let notes = self
            .notes
            .iter()
            .map(|note| format!("\n{}\n", markdown(&harmless(note))));
        lines.chain(notes).collect()
    }

    /// A `tabular` that needs no package.
    pub fn latex(&self) -> String {
        let sides = self.sides("l", "r");
        let mut text = format!("\\begin{{tabular}}{{{}}}\n\\hline\n", sides.concat());
        for (line, cells) in self.padded(self.lines(latex, latex_number)).enumerate() {
            if line == 1 || self.foot.is_some_and(|foot| line == foot + 1) {
                text += "\\hline\n";
            }
            text += &format!("{} \\\\\n", cells.join(" & "));
        }
        text += "\\hline\n";
        for note in &self.notes {
            let (width, note) = (sides.len(), latex(&harmless(note)));
            text += &format!("\\multicolumn{{{width}}}{{l}}{{\\footnotesize {note}}} \\\\\n");
        }
        text + "\\end{tabular}\n"
    }

    pub fn html(&self) -> String {
        let (sides, lines) = (self.sides("left", "right"), self.lines(html, html));
        let row = |tag: &str, cells: &[String]| {
            let cell = |(cell, side)| format!("<{tag} style=\"text-align:{side}\">{cell}</{tag}>");
            format!(
                "<tr>{}</tr>\n",
                String::from_iter(cells.iter().zip(&sides).map(cell))
            )
        };
        let mut text = "<table>\n".to_owned();
        if lines[0].iter().any(|heading| !heading.is_empty()) {
            text += &format!("<thead>\n{}</thead>\n", row("th", &lines[0]));
        }
        let body = String::from_iter(lines[1..].iter().map(|cells| row("td", cells)));
        let notes = self.notes.iter().map(|note| html_paragraph(note));
        format!(
            "{text}<tbody>\n{body}</tbody>\n</table>\n{}",
            String::from_iter(notes)
        )
    }

    /// So that the source can be read too. One very long name does not widen every line.
    fn padded(&self, lines: Vec<Vec<String>>) -> impl Iterator<Item = Vec<String>> {
        const WIDEST: usize = 48;
        let is_left = self.sides(true, false);
        let width = |column: usize| {
            lines
                .iter()
                .map(|cells| cells[column].width().min(WIDEST))
                .max()
        };
        let widths = Vec::from_iter((0..is_left.len()).filter_map(width));
        lines.into_iter().map(move |cells| {
            let pad = |(column, cell): (usize, String)| {
                let room = " ".repeat(widths[column].saturating_sub(cell.width()));
                if is_left[column] {
                    cell + &room
                } else {
                    room + &cell
                }
            };
            cells.into_iter().enumerate().map(pad).collect()
        })
    }
}

pub fn html_paragraph(text: &str) -> String {
    format!("<p>{}</p>\n", html(&harmless(text)))
}

/// The classes keep a notebook from reading what lies between dollar signs as mathematics.
pub fn html_block(inner: &str) -> String {
    format!("<div class=\"gradfit tex2jax_ignore mathjax_ignore\">\n{inner}</div>\n")
}

pub fn html(text: &str) -> String {
    escaped(text, |mark| match mark {
        '&' => Some("&amp;".into()),
        '<' => Some("&lt;".into()),
        '>' => Some("&gt;".into()),
        '"' | '\'' => Some(format!("&#{};", u32::from(mark))),
        _ => None,
    })
}

fn markdown(text: &str) -> String {
    let text = escaped(text, |mark| match mark {
        // Dialects differ on a backslash before these, but all read entities.
        '&' | '<' | '>' => Some(html(&mark.to_string())),
        '|' | '\\' => Some(format!("&#{};", u32::from(mark))),
        '`' | '*' | '_' | '[' | ']' | '{' | '#' | '~' | '^' | '$' | '@' => {
            Some(format!("\\{mark}"))
        }
        _ => None,
    });
    // A bare address would become a link.
    text.replace("://", "\\://").replace("www.", "www\\.")
}

fn latex(text: &str) -> String {
    let text = escaped(text, |mark| {
        let command = match mark {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => return Some(format!("\\{mark}")),
            // At the start of a row these would belong to the line break before it.
            '[' | '*' => return Some(format!("{{{mark}}}")),
            '²' => return Some("\\textsuperscript{2}".into()),
            '"' => return Some("\\texttt{\\char34}".into()),
            '\\' => "backslash",
            '^' => "asciicircum",
            '~' => "asciitilde",
            '`' => "asciigrave",
            '<' => "less",
            '>' => "greater",
            '|' => "bar",
            _ => return None,
        };
        Some(format!("\\text{command}{{}}"))
    });
    // Two hyphens would join into a dash. The second pass parts those that the first left.
    text.replace("--", "-{}-").replace("--", "-{}-")
}

/// With true minus signs and raised stars.
fn latex_number(cell: &str) -> String {
    let number = cell.trim_end_matches('*');
    let text = latex(number).replace('-', "$-$");
    match &cell[number.len()..] {
        "" => text,
        stars => format!("{text}$^{{{stars}}}$"),
    }
}

fn escaped(text: &str, spell: impl Fn(char) -> Option<String>) -> String {
    let mut safe = String::with_capacity(text.len());
    for mark in text.chars() {
        match spell(mark) {
            Some(spelt) => safe += &spelt,
            None => safe.push(mark),
        }
    }
    safe
}
