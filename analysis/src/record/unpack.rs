//! Puts files that are part of our binary where a runtime can load them.

use std::fs;
use std::hash::BuildHasher;
use std::io::Write;
use std::path::PathBuf;

use tempfile::NamedTempFile;

/// The path of a file in the cache that holds `contents`, which is written on first use.
///
/// It stays there, since a daemon can outlive the recording and start more runtimes with the same options.
pub(super) fn unpack(name: &str, extension: &str, contents: &[u8]) -> Option<PathBuf> {
    let folder = crate::calibration::cache_folder()?;
    fs::create_dir_all(&folder).ok()?;
    let path = folder.join(format!("{name}-{:016x}.{extension}", rustc_hash::FxBuildHasher.hash_one(contents)));
    if !fs::read(&path).is_ok_and(|present| present == contents) {
        let mut file = NamedTempFile::new_in(&folder).ok()?;
        file.write_all(contents).ok()?;
        file.persist(&path).ok()?;
    }
    Some(path)
}
