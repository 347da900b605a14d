//! Indented Python text.

#[derive(Default)]
pub(super) struct Source {
    pub(super) text: String,
    depth: usize,
}

impl Source {
    pub(super) fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(["    ".repeat(self.depth).as_str(), line.as_ref(), "\n"]);
    }

    /// Starts the body of `header`, which lasts until [`Source::close`].
    pub(super) fn open(&mut self, header: impl AsRef<str>) {
        self.line(format!("{}:", header.as_ref()));
        self.depth += 1;
    }

    pub(super) fn close(&mut self) {
        self.depth -= 1;
    }

    /// `header` with a body of plain lines.
    pub(super) fn block<const N: usize>(&mut self, header: impl AsRef<str>, body: [&str; N]) {
        self.open(header);
        body.into_iter().for_each(|line| self.line(line));
        self.close();
    }
}
