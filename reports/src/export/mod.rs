//! Profiles for other tools, one file for each format.

mod firefox;
mod folded;
mod pprof;

pub use self::firefox::firefox;
pub use self::folded::folded;
pub use self::pprof::pprof;
