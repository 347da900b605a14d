//! Seeing to it that what a program has written is not lost, however the process ends.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use crate::object::Stream;

/// Like the descriptors behind them, the streams belong to the process, so that any way out of it can reach them.
static OPEN: Mutex<Vec<Weak<Mutex<Stream>>>> = Mutex::new(Vec::new());

/// A stream that stays busy for this many milliseconds is waiting for a reader, or for input.
const PATIENCE: u32 = 50;

/// No code panics while it holds these locks, and a buffer would be whole even then.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn register(stream: Stream) -> Arc<Mutex<Stream>> {
    let stream = Arc::new(Mutex::new(stream));
    lock(&OPEN).push(Arc::downgrade(&stream));
    stream
}

fn open_streams() -> Vec<Arc<Mutex<Stream>>> {
    let mut open = lock(&OPEN);
    open.retain(|stream| stream.strong_count() > 0);
    open.iter().filter_map(Weak::upgrade).collect()
}

/// Writes out every open file's buffer, and gives the first error.
pub fn flush_all() -> io::Result<()> {
    open_streams().iter().map(|stream| lock(stream).flush()).fold(Ok(()), Result::and)
}

/// Ends the process for a reason that no Python code can be run to handle.
pub fn fail(message: &str) -> ! {
    _ = flush_all();
    eprintln!("{message}");
    std::process::exit(1)
}

/// Runs `work`, during which Ctrl-C writes out the buffers before it ends the process.
pub fn flushing_on_interrupt<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    if interrupts_are_ignored() {
        return Ok(work());
    }
    let mut signals = Signals::new([SIGINT])?;
    let handle = signals.handle();
    thread::Builder::new().name("interrupts".into()).spawn(move || {
        if signals.forever().next().is_some() {
            let streams = open_streams();
            // The locks are held to the end, so that the program writes nothing more.
            let _held: Vec<_> = streams.iter().filter_map(|stream| flush_if_idle(stream)).collect();
            _ = signal_hook::low_level::emulate_default_handler(SIGINT);
        }
    })?;
    let result = work();
    handle.close();
    Ok(result)
}

fn flush_if_idle(stream: &Mutex<Stream>) -> Option<MutexGuard<'_, Stream>> {
    let attempt = |_| stream.try_lock().inspect_err(|_| thread::sleep(Duration::from_millis(1))).ok();
    let mut stream = (0..PATIENCE).find_map(attempt)?;
    _ = stream.flush();
    Some(stream)
}

/// A shell starts its background jobs so.
#[allow(unsafe_code)]
fn interrupts_are_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGINT, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
