//! The strategies and their names.

use std::fmt;
use std::str::FromStr;

/// A way to order blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Algorithm {
    /// Each function starts on a page of its own.
    Paged,
    /// Blocks in the order first run, with slow paths and stubs in line.
    Lazy,
    /// Each function's live blocks together, functions packed.
    Compact,
    /// Compact, with cold blocks in a separate region and hot paths falling through.
    HotCold,
    /// Hot-cold, with functions next to their hottest callers.
    CallGraph,
    /// Chains of blocks that maximise the ext-TSP score, ordered across functions.
    ExtTsp,
    /// A search for the least cost under [`crate::Costs`].
    Tuned,
    /// Live blocks shuffled: a control.
    Random,
}

impl Algorithm {
    pub const ALL: [Self; 8] = [
        Self::Paged,
        Self::Lazy,
        Self::Compact,
        Self::HotCold,
        Self::CallGraph,
        Self::ExtTsp,
        Self::Tuned,
        Self::Random,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Paged => "paged",
            Self::Lazy => "lazy",
            Self::Compact => "compact",
            Self::HotCold => "hot-cold",
            Self::CallGraph => "call-graph",
            Self::ExtTsp => "ext-tsp",
            Self::Tuned => "tuned",
            Self::Random => "random",
        }
    }
}

/// An algorithm and a page size. Parses from and prints as names such as `hot-cold` and `tuned+huge`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Strategy {
    pub algorithm: Algorithm,
    pub huge_pages: bool,
}

const HUGE: &str = "+huge";

impl Strategy {
    /// `algorithm` on ordinary pages.
    pub const fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, huge_pages: false }
    }

    /// The same algorithm on 2 MiB pages.
    pub const fn huge(self) -> Self {
        Self { huge_pages: true, ..self }
    }
}

impl From<Algorithm> for Strategy {
    fn from(algorithm: Algorithm) -> Self {
        Self::new(algorithm)
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&[self.algorithm.name(), if self.huge_pages { HUGE } else { "" }].concat())
    }
}

/// A name that is no strategy's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown layout {0:?}; choose from {names}, and add {HUGE} for huge pages", names = Algorithm::ALL.map(Algorithm::name).join(", "))]
pub struct UnknownStrategy(pub String);

impl FromStr for Strategy {
    type Err = UnknownStrategy;

    fn from_str(text: &str) -> Result<Self, UnknownStrategy> {
        let lower = text.trim().to_ascii_lowercase();
        let (name, huge_pages) = lower.strip_suffix(HUGE).map_or((lower.as_str(), false), |name| (name, true));
        let algorithm = Algorithm::ALL.into_iter().find(|algorithm| algorithm.name() == name);
        algorithm.map(|algorithm| Self { algorithm, huge_pages }).ok_or_else(|| UnknownStrategy(text.to_owned()))
    }
}
