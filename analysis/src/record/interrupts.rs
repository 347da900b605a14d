//! Catches Ctrl-C and its relatives, so that they end the target or the recording and not the recorder.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

const CAUGHT: [Signal; 4] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

/// The count of signals so far, above a byte with the last one's number. A handler can reach only statics.
static LATEST: AtomicU64 = AtomicU64::new(0);
const FROM_TERMINAL: u64 = 0x80;

/// How many guards are alive, and the actions that the first of them displaced.
static DISPLACED: Mutex<(usize, Vec<(Signal, SigAction)>)> = Mutex::new((0, Vec::new()));

pub(super) struct Interrupt {
    pub signal: Signal,
    /// The terminal sent it, and so sent it to the target as well.
    pub from_terminal: bool,
}

/// While one of these lives, the signals that ask a program to stop are noted instead.
///
/// [`super::record`] holds one itself. Hold another while saving, so that a late Ctrl-C does not lose the recording.
pub struct Interrupts {
    seen: u64,
}

impl Interrupts {
    #[must_use]
    pub fn catch() -> Self {
        extern "C" fn note(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
            // SAFETY: with SA_SIGINFO the kernel passes a valid description.
            let sender = if unsafe { (*info).si_code } == libc::SI_KERNEL { FROM_TERMINAL } else { 0 };
            LATEST.update(SeqCst, SeqCst, |latest| ((latest >> 8) + 1) << 8 | sender | signal as u64);
        }
        let seen = LATEST.load(SeqCst);
        let (guards, displaced) = &mut *DISPLACED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if *guards == 0 {
            let action = SigAction::new(SigHandler::SigAction(note), SaFlags::SA_RESTART, SigSet::empty());
            // SAFETY: the handler touches one atomic.
            displaced.extend(
                CAUGHT.into_iter().filter_map(|signal| Some((signal, unsafe { sigaction(signal, &action) }.ok()?))),
            );
            // Under `nohup`, a hang-up is to stay ignored.
            for (signal, earlier) in displaced.iter().filter(|(signal, _)| *signal == Signal::SIGHUP) {
                if matches!(earlier.handler(), SigHandler::SigIgn) {
                    // SAFETY: ignoring a signal runs no code.
                    _ = unsafe { sigaction(*signal, earlier) };
                }
            }
        }
        *guards += 1;
        Self { seen }
    }

    /// Whether a signal has come and not been taken.
    pub(crate) fn is_pending(&self) -> bool {
        LATEST.load(SeqCst) != self.seen
    }

    /// The latest signal, if any came since the last call.
    pub(super) fn take(&mut self) -> Option<Interrupt> {
        let latest = LATEST.load(SeqCst);
        let signal = Signal::try_from((latest & (FROM_TERMINAL - 1)) as i32).ok()?;
        (std::mem::replace(&mut self.seen, latest) != latest)
            .then_some(Interrupt { signal, from_terminal: latest & FROM_TERMINAL != 0 })
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        let (guards, displaced) = &mut *DISPLACED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *guards -= 1;
        if *guards == 0 {
            for (signal, action) in displaced.drain(..) {
                // SAFETY: the action is the one that was in place before.
                _ = unsafe { sigaction(signal, &action) };
            }
        }
    }
}
