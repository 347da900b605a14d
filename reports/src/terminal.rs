//! Draws a [`Document`] in 80 columns.
//!
//! The output always holds ANSI styles, which the stream that prints it strips for pipes and
//! `NO_COLOR`. Those are its only escapes: all text passes through [`printable`] on the way.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::document::{Block, Cell, Document, Table, Tone};
use crate::pages::{Row, Sheet};
use crate::text::{fit, printable, wrap};

const COLUMNS: usize = 80;
const INDENT: &str = "  ";
const GAP: &str = "  ";
/// A name cut shorter than this says nothing, so the line overflows instead.
const NARROWEST_NAME: usize = 12;

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

pub fn render(document: &Document) -> String {
    let mut screen = Screen::default();
    screen.line("", BOLD, &fit(&printable(&document.title), COLUMNS));
    screen.paragraph("", FAINT, &document.subtitle);
    for section in document.sections.iter().filter(|section| !section.blocks.is_empty()) {
        screen.heading(&section.title, &section.source);
        for block in &section.blocks {
            match block {
                Block::Headline(cell) => screen.paragraph(INDENT, style(cell.tone).bold(), &cell.text),
                Block::Text(text) => screen.paragraph(INDENT, Style::new(), text),
                Block::Note(text) => screen.paragraph(INDENT, FAINT, text),
                Block::Advice { topic, action } => {
                    screen.paragraph(INDENT, style(topic.tone), &topic.text);
                    screen.paragraph(&INDENT.repeat(2), Style::new(), action);
                }
                Block::Table(table) => screen.table(table),
                Block::Listing(sheet) => screen.listing(sheet),
            }
        }
    }
    screen.0
}

/// Cyan and yellow stay apart for readers who cannot tell red from green.
fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => FAINT,
        Tone::Good => AnsiColor::Cyan.on_default(),
        Tone::Bad => AnsiColor::Yellow.on_default(),
    }
}

#[derive(Default)]
struct Screen(String);

impl Screen {
    fn line(&mut self, indent: &str, style: Style, text: &str) {
        self.0 += &format!("{indent}{style}{text}{style:#}\n");
    }

    fn paragraph(&mut self, indent: &str, style: Style, text: &str) {
        for line in wrap(&printable(text), COLUMNS - indent.len()) {
            self.line(indent, style, &line);
        }
    }

    fn heading(&mut self, title: &str, source: &str) {
        let (title, source) = (printable(title), printable(source));
        let title = fit(&title, COLUMNS);
        self.0.push('\n');
        if !source.is_empty() && title.width() + GAP.len() + source.width() <= COLUMNS {
            self.0 += &format!("{BOLD}{title}{BOLD:#}{GAP}{FAINT}{source}{FAINT:#}\n");
        } else {
            self.line("", BOLD, &title);
            self.paragraph(INDENT, FAINT, &source);
        }
    }

    /// Instructions are never cut, so a long one may run past the last column.
    fn listing(&mut self, sheet: &Sheet) {
        let margin = |figures: &[&str], address: &str| {
            figures.iter().map(|figure| format!("{figure:>7}")).chain([format!("{address:>7} ")]).collect::<String>()
        };
        let heading = margin(&sheet.figures, "offset");
        self.line("", FAINT, heading.trim_end());
        let blank = " ".repeat(heading.len());
        for row in &sheet.rows {
            match row {
                Row::Remark(text) => self.line(&blank, style(Tone::Good), &printable(text)),
                Row::Instruction { figures, address, text, starts_cache_line, ran } => {
                    if *starts_cache_line {
                        self.line(&blank[7..], FAINT, &"┄".repeat(COLUMNS + 7 - blank.len()));
                    }
                    let margin = margin(&figures.iter().map(String::as_str).collect::<Vec<_>>(), address);
                    self.line("", if *ran { Style::new() } else { FAINT }, &(margin + &printable(text)));
                }
            }
        }
    }

    fn table(&mut self, table: &Table) {
        let titles: Vec<_> = table.columns.iter().map(|column| Cell::new(&column.title, Tone::Faint)).collect();
        let titled = titles.iter().any(|title| !title.text.is_empty());
        let rows: Vec<&Vec<Cell>> = titled.then_some(&titles).into_iter().chain(&table.rows).collect();
        let widths = column_widths(table, &rows);
        for row in rows {
            let mut line = String::new();
            for ((cell, column), &width) in row.iter().zip(&table.columns).zip(&widths) {
                let text = printable(&cell.text);
                let text = fit(&text, width);
                let padding = " ".repeat(width - text.width().min(width));
                let style = if text.is_empty() { Style::new() } else { style(cell.tone) };
                let (before, after) = if column.numeric { (&*padding, "") } else { ("", &*padding) };
                line += &format!("{before}{style}{text}{style:#}{after}{GAP}");
            }
            self.line(INDENT, Style::new(), line.trim_end());
        }
    }
}

fn column_widths(table: &Table, rows: &[&Vec<Cell>]) -> Vec<usize> {
    let widest = |column: usize| rows.iter().map(|row| printable(&row[column].text).width()).max().unwrap_or(0);
    let mut widths: Vec<_> = (0..table.columns.len()).map(widest).collect();
    let total = INDENT.len() + widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
    let words = (0..widths.len()).filter(|&column| !table.columns[column].numeric);
    if let Some(column) = words.max_by_key(|&column| widths[column]) {
        let narrowest = NARROWEST_NAME.min(widths[column]);
        widths[column] = widths[column].saturating_sub(total.saturating_sub(COLUMNS)).max(narrowest);
    }
    widths
}
