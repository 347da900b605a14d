//! Lists, tuples, ranges, dicts and sets, and the indexing and slicing that all sequences share.

pub mod dict;
pub mod items;
pub mod list;
pub mod range;
pub mod sequence;
pub mod set;
pub mod slice;
pub mod sort;
