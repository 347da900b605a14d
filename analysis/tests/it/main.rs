//! Tests of the analysis crate through its public interface.

mod model;
mod what_if;
