//! The ways to run a program, their names, and the flags that select them.

use std::fmt;
use std::str::FromStr;

use jitscope_layout::{Strategy, UnknownStrategy};

/// One way to run a program. Its name is `interpreter`, or a layout with options after colons: `tuned:no-inline:align=32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Variant {
    Interpreter,
    Jit { layout: Strategy, options: Vec<JitOption> },
}

/// A setting that changes the code itself, and not only its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JitOption {
    NoInline,
    /// Slow paths and exits are shared between blocks, or else each block has its own.
    SharedSlowPaths(bool),
    MaxVersions(u32),
    MaxFunctions(u32),
    Align(u32),
}

/// A name that is no variant's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownVariant {
    #[error("{0}")]
    Layout(#[from] UnknownStrategy),
    #[error(
        "unknown JIT option {0:?}; after a layout and a colon, write no-inline, slow-paths=shared, \
         slow-paths=inline, max-versions=N, max-functions=N or align=BYTES"
    )]
    Option(String),
}

impl Variant {
    /// `layout` with the JIT's default options.
    pub fn layout(layout: Strategy) -> Self {
        Self::Jit { layout, options: Vec::new() }
    }

    /// The layout, unless this is the interpreter.
    pub fn strategy(&self) -> Option<Strategy> {
        match self {
            Self::Interpreter => None,
            Self::Jit { layout, .. } => Some(*layout),
        }
    }

    /// Whether the two compile the same blocks at the same moments, so that layout is the only variable.
    pub(super) fn has_same_code(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Jit { options, .. }, Self::Jit { options: others, .. }) if options == others)
    }

    /// The flags for `jitscope run`.
    pub(super) fn flags(&self, code_offset: u32) -> Vec<String> {
        let Self::Jit { layout, options } = self else { return vec!["--interpret".into()] };
        let options = options.iter().map(|option| format!("--{option}"));
        [format!("--layout={layout}"), format!("--code-offset={code_offset}")].into_iter().chain(options).collect()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Jit { layout, options } = self else { return f.write_str("interpreter") };
        write!(f, "{layout}")?;
        options.iter().try_for_each(|option| write!(f, ":{option}"))
    }
}

impl FromStr for Variant {
    type Err = UnknownVariant;

    fn from_str(name: &str) -> Result<Self, UnknownVariant> {
        let name = name.trim().to_ascii_lowercase();
        if name == "interpreter" {
            return Ok(Self::Interpreter);
        }
        let mut parts = name.split(':');
        let layout = parts.next().unwrap_or_default().parse()?;
        let parse = |part: &str| JitOption::parse(part).ok_or_else(|| UnknownVariant::Option(part.to_owned()));
        Ok(Self::Jit { layout, options: parts.map(parse).collect::<Result<_, _>>()? })
    }
}

impl JitOption {
    fn parse(text: &str) -> Option<Self> {
        Some(match text.split_once('=') {
            None if text == "no-inline" => Self::NoInline,
            Some(("slow-paths", "shared")) => Self::SharedSlowPaths(true),
            Some(("slow-paths", "inline")) => Self::SharedSlowPaths(false),
            Some(("max-versions", count)) => Self::MaxVersions(count.parse().ok()?),
            Some(("max-functions", count)) => Self::MaxFunctions(count.parse().ok()?),
            Some(("align", bytes)) => Self::Align(bytes.parse().ok()?),
            _ => return None,
        })
    }
}

/// As in a variant's name, which is also the flag without its dashes.
impl fmt::Display for JitOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoInline => f.write_str("no-inline"),
            Self::SharedSlowPaths(shared) => write!(f, "slow-paths={}", if *shared { "shared" } else { "inline" }),
            Self::MaxVersions(count) => write!(f, "max-versions={count}"),
            Self::MaxFunctions(count) => write!(f, "max-functions={count}"),
            Self::Align(bytes) => write!(f, "align={bytes}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip_and_become_flags() {
        for name in
            ["interpreter", "tuned+huge", "lazy:no-inline:slow-paths=inline:max-versions=1:max-functions=9:align=32"]
        {
            assert_eq!(name.parse::<Variant>().unwrap().to_string(), name);
        }
        let variant: Variant = " Hot-Cold:align=16".parse().unwrap();
        assert_eq!(variant.flags(64), ["--layout=hot-cold", "--code-offset=64", "--align=16"]);
    }

    #[test]
    fn a_wrong_name_lists_the_right_ones() {
        assert!("fast".parse::<Variant>().unwrap_err().to_string().contains("hot-cold"));
        assert!("lazy:align=x".parse::<Variant>().unwrap_err().to_string().contains("align=BYTES"));
    }
}
