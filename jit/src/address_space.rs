//! Sharing out address space under a limit such as `ulimit -v`.
//!
//! The stack, the heap and the code region each reserve far more than they touch. If they took all that they could,
//! nothing would be left for ordinary allocations.

/// The most that a reservation which is to get one part in `parts` may ask for: a power of two.
#[allow(unsafe_code)]
pub fn share(parts: usize) -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a local of the right type.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    1 << (limit.rlim_cur as usize / parts).max(1).ilog2()
}
