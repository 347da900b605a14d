//! Gives every address of a [`Capture`] its name, and so makes a [`Recording`].
//!
//! An address means different things at different times: processes fork and exec, files are mapped over each other,
//! and JITs reuse and move their code. So the capture is replayed in order of time, and each address is looked up in
//! the state of its moment. In order, an address belongs to
//!
//! 1. the code that a jitdump had loaded there, unless a binary was mapped over it since, or the dump is cut and
//!    a map has later code there;
//! 2. the symbol of the binary that is mapped there;
//! 3. the last entry for it in a perf map, or in a dump whose clock is not the samples';
//! 4. code that a dump announces there a moment later.
//!
//! JIT code is kept apart from mappings, so neither a change of protection nor the kind of memory affects its names.

mod binaries;
mod capture;
mod details;
mod doubts;
mod elf;
mod finder;
mod jit;
mod kernel;
mod lives;
mod loaded;
mod names;
mod range_map;
mod replay;
mod side_files;
mod table;
mod tier;
mod world;

pub(crate) use capture::{Capture, Change, ChangeKind, Identity, MappedFile, Region, Site, Space};
pub(crate) use finder::{Finder, Format, Origin, SideFile};
pub(crate) use kernel::running_release;
pub(crate) use tier::without_tier;

use crate::{Recording, Result};

/// Names everything in `capture`. With `names_only`, code bytes, lines and inlining are left out.
pub(crate) fn resolve(mut capture: Capture, finder: &mut Finder, names_only: bool) -> Result<Recording> {
    capture.seal();
    let lives = lives::Lives::of(&mut capture);
    let side_files = side_files::gather(&mut capture, &lives, finder)?;
    let jit = jit::JitCode::read(&side_files, &lives, &mut capture);
    let binaries = binaries::Binaries::new(finder, &mut capture);
    let mut world = replay::replay(capture, lives, jit, binaries);
    doubts::add(&mut world, &side_files);
    if !names_only {
        details::add(&mut world);
    }
    Ok(world.names.recording)
}
