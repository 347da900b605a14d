//! The cache of calibrations: one JSON file for each CPU, under `$XDG_CACHE_HOME/jitscope`.
//!
//! The cache only saves time. Where it cannot be read or written, the machine is measured again.

use std::fs::{self, File};
use std::path::PathBuf;

use super::Calibration;
use crate::model::Cpu;

/// Raised whenever the model or the probes change what a cost means.
const REVISION: u32 = 6;

/// Where jitscope caches things.
pub(crate) fn folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("jitscope"))
}

fn path(cpu: &Cpu) -> Option<PathBuf> {
    let name = format!("{} {}", cpu.brand, cpu.core).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    Some(folder()?.join(format!("calibration-{REVISION}-{name}.json")))
}

pub(super) fn load(cpu: &Cpu) -> Option<Calibration> {
    let calibration: Calibration = serde_json::from_slice(&fs::read(path(cpu)?).ok()?).ok()?;
    (calibration.cpu == *cpu && calibration.costs.is_sane()).then_some(calibration)
}

/// Replaces the file in one step, so that a reader never sees half of it.
pub(super) fn save(calibration: &Calibration) -> Option<()> {
    let file = tempfile::NamedTempFile::new_in(created_folder()?).ok()?;
    serde_json::to_writer_pretty(&file, calibration).ok()?;
    file.persist(path(&calibration.cpu)?).ok().map(drop)
}

/// Waits until no other process is calibrating, and holds the others off until the result is dropped.
pub(super) fn lock() -> Option<File> {
    let folder = File::open(created_folder()?).ok()?;
    folder.lock().ok().map(|()| folder)
}

fn created_folder() -> Option<PathBuf> {
    folder().filter(|folder| fs::create_dir_all(folder).is_ok())
}
