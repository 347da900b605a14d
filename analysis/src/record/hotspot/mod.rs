//! Gets names out of HotSpot: through our agent in a JVM that we start, and through `jcmd` in one that is running.

// Compiled here only so that it is linted and tested with the rest.
#[cfg(test)]
#[allow(unsafe_code)]
mod agent;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::statvfs::{FsFlags, statvfs};

use super::unpack::unpack;

const AGENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.so"));

/// How long a JVM is given to write its map.
const PATIENCE: Duration = Duration::from_secs(15);

/// The path of the agent. `None` if there is nowhere that a JVM could load it from.
pub(super) fn agent() -> Option<PathBuf> {
    let path = unpack("hotspot-agent", "so", Some(AGENT).filter(|agent| !agent.is_empty())?)?;
    // The JVM splits its options at these characters.
    let splits = path.to_str()?.contains(|c: char| c.is_whitespace() || matches!(c, '=' | '"' | '\''));
    (!splits && !statvfs(&path).ok()?.flags().contains(FsFlags::ST_NOEXEC)).then_some(path)
}

/// Asks a running JVM to write the map of its present code, and says whether it did.
pub(super) fn request_map(pid: u32) -> bool {
    // Only the user's own `jcmd` is run, never a program that the target chose.
    let mut jcmd = Command::new("jcmd");
    jcmd.arg(pid.to_string()).arg("Compiler.perfmap").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let (Ok(mut jcmd), started) = (jcmd.spawn(), Instant::now()) else { return false };
    while matches!(jcmd.try_wait(), Ok(None)) && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    _ = jcmd.kill();
    jcmd.wait().is_ok_and(|status| status.success())
}
