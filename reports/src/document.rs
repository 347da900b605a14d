//! What a page says, apart from how it is drawn.
//!
//! Each report is worded once, as a [`Document`], and the terminal and the browser both draw that.
//! Text in a document is raw: whoever draws it makes it safe for their medium.

/// A report, ready for [`terminal::render`](crate::terminal::render) or a web page.
#[derive(Debug, Default)]
pub struct Document {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) sections: Vec<Section>,
}

#[derive(Debug, Default)]
pub(crate) struct Section {
    pub title: String,
    /// Where the figures come from: measured, simulated or predicted.
    pub source: String,
    pub blocks: Vec<Block>,
    /// Only a web page has these, and draws them after the blocks.
    pub figures: Vec<Figure>,
}

#[derive(Debug)]
pub(crate) enum Block {
    /// The one sentence that a reader must not miss.
    Headline(Cell),
    Text(String),
    /// A remark that a hurried reader may skip.
    Note(String),
    /// A problem or a remedy, and what to do about it.
    Advice {
        topic: Cell,
        action: String,
    },
    Table(Table),
    /// Disassembly, for the terminal. A web page has it in the function table.
    Listing(crate::pages::Sheet),
}

#[derive(Debug)]
pub(crate) struct Figure {
    pub svg: String,
    pub caption: String,
}

#[derive(Debug, Default)]
pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub title: String,
    pub numeric: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub text: String,
    pub tone: Tone,
}

/// Emphasis. The words carry the meaning, so nothing is lost without colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Faint,
    Good,
    Bad,
}

impl Section {
    pub fn new(title: impl Into<String>, source: impl Into<String>) -> Self {
        Self { title: title.into(), source: source.into(), ..Self::default() }
    }

    pub fn headline(&mut self, text: impl Into<String>, tone: Tone) {
        self.blocks.push(Block::Headline(Cell::new(text, tone)));
    }

    pub fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    pub fn advice(&mut self, topic: impl Into<String>, tone: Tone, action: impl Into<String>) {
        self.blocks.push(Block::Advice { topic: Cell::new(topic, tone), action: action.into() });
    }

    pub fn table(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }

    pub fn figure(&mut self, svg: String, caption: impl Into<String>) {
        self.figures.push(Figure { svg, caption: caption.into() });
    }
}

impl Table {
    /// Adds a column of words. The widest such column gives way when the terminal is too narrow.
    pub fn words<C: Into<Cell>>(self, title: &str, cells: impl IntoIterator<Item = C>) -> Self {
        self.column(Column { title: title.to_owned(), numeric: false }, cells)
    }

    /// Adds a column of figures, unless none of them is known.
    pub fn figures<C: Into<Cell>>(self, title: &str, cells: impl IntoIterator<Item = Option<C>>) -> Self {
        let cells: Vec<_> = cells.into_iter().collect();
        if cells.iter().all(Option::is_none) {
            return self;
        }
        let unknown = || Cell::new(crate::units::UNKNOWN, Tone::Faint);
        let cells = cells.into_iter().map(|cell| cell.map_or_else(unknown, Into::into));
        self.column(Column { title: title.to_owned(), numeric: true }, cells)
    }

    fn column<C: Into<Cell>>(mut self, column: Column, cells: impl IntoIterator<Item = C>) -> Self {
        for (row, cell) in cells.into_iter().enumerate() {
            if row == self.rows.len() {
                self.rows.push(Vec::new());
            }
            self.rows[row].push(cell.into());
        }
        self.columns.push(column);
        self
    }
}

impl Cell {
    pub fn new(text: impl Into<String>, tone: Tone) -> Self {
        Self { text: text.into(), tone }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::new(text, Tone::Plain)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::new(text, Tone::Plain)
    }
}
