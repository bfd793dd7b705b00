//! A report that is written once and shown as text or as one HTML page.

use gradfit::internal::output::{Align, Table, harmless};

use crate::plot::Chart;

const TEXT_WIDTH: usize = 96;

pub struct Document {
    title: &'static str,
    blocks: Vec<Block>,
}

enum Block {
    Heading(&'static str),
    Paragraph(String),
    Table(String, Table),
    /// With its number and caption.
    Figure(usize, String, Chart),
}

impl Document {
    pub fn new(title: &'static str) -> Self {
        Self {
            title,
            blocks: Vec::new(),
        }
    }

    pub fn heading(&mut self, text: &'static str) {
        self.blocks.push(Block::Heading(text));
    }

    pub fn paragraph(&mut self, text: impl AsRef<str>) {
        self.blocks.push(Block::Paragraph(harmless(text.as_ref())));
    }

    pub fn table(&mut self, caption: impl Into<String>, table: Table) {
        self.blocks.push(Block::Table(caption.into(), table));
    }

    /// Figures are numbered in the order that they are added.
    pub fn figure(&mut self, caption: impl Into<String>, chart: Chart) {
        let (number, caption) = (self.figures().count() + 1, caption.into());
        self.blocks.push(Block::Figure(number, caption, chart));
    }

    /// Each figure, with the name of its file.
    pub fn figures(&self) -> impl Iterator<Item = (String, &Chart)> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Figure(number, _, chart) => Some((format!("figure-{number}.svg"), chart)),
            _ => None,
        })
    }

    /// Everything but the figures.
    pub fn text(&self) -> String {
        let underlined =
            |text: &str, rule: &str| format!("{text}\n{}\n", rule.repeat(text.chars().count()));
        let parts = self.blocks.iter().filter_map(|block| match block {
            Block::Heading(text) => Some(underlined(text, "-")),
            Block::Paragraph(text) => Some(wrap(text)),
            Block::Table(caption, table) => Some(format!("{caption}:\n{}", table.render())),
            Block::Figure(..) => None,
        });
        let parts: Vec<_> = [underlined(self.title, "=")]
            .into_iter()
            .chain(parts)
            .collect();
        parts.join("\n")
    }

    /// A page that loads nothing else.
    pub fn html(&self) -> String {
        let parts = self.blocks.iter().map(|block| match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", escape(text)),
            Block::Paragraph(text) => format!("<p>{}</p>\n", escape(text)),
            Block::Table(caption, table) => table_html(caption, table),
            Block::Figure(number, caption, chart) => format!(
                "<figure>{}<figcaption><b>Figure {number}.</b> {}</figcaption></figure>\n",
                chart.svg(),
                escape(caption)
            ),
        });
        let (title, body) = (escape(self.title), parts.collect::<String>());
        let style = include_str!("page.css");
        format!(
            include_str!("page.html"),
            title = title,
            style = style,
            body = body
        )
    }
}

fn table_html(caption: &str, table: &Table) -> String {
    let row = |tag: &str, cells: Vec<&str>| {
        let cells = cells
            .into_iter()
            .zip(table.columns())
            .map(|(cell, (_, align))| {
                let class = if align == Align::Left {
                    ""
                } else {
                    " class=\"number\""
                };
                format!("<{tag}{class}>{}</{tag}>", escape(cell))
            });
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let head = row("th", table.columns().map(|(heading, _)| heading).collect());
    let rows = table.rows().iter();
    let body: String =
        (rows.map(|cells| row("td", cells.iter().map(String::as_str).collect()))).collect();
    format!(
        "<div class=\"table\"><table><caption>{}</caption>\n{head}{body}</table></div>\n",
        escape(caption)
    )
}

/// For text between tags.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn wrap(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < TEXT_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_the_page() {
        let name = "<b>a & b</b>";
        let mut table = Table::new([(name, Align::Left)]);
        table.push([name]);
        let mut document = Document::new(name);
        document.heading(name);
        document.paragraph(name);
        document.table(name, table);
        let page = document.html();
        assert!(!page.contains("<b>"));
        assert_eq!(page.matches("&lt;b&gt;a &amp; b&lt;/b&gt;").count(), 7);
    }
}
