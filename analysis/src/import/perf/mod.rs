//! perf's formats: the kernel's records, which our sampler shares, and the perf.data file around them.
//!
//! The readers borrow from the bytes and trust no size or count in them. They are our own because the libraries for
//! this format cannot read a cut file or say where it is damaged; the tests use one of them as a judge.

mod attribute;
mod fields;
mod file;
mod records;
mod sample;

pub(crate) use attribute::{Attribute, sample as sample_field};
pub(crate) use fields::Fields;
pub(crate) use file::{is_perf_data, read};
pub(crate) use records::Decoder;
