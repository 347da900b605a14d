//! Tests of importing and naming, on inputs that are built here.

mod damage;
mod fixture;
mod formats;
mod names;
