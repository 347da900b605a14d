//! Recognises restartable sequences (the kernel's `include/uapi/linux/rseq.h`).
//!
//! The kernel aborts a sequence if the thread is preempted between two of the program's addresses, so a translated
//! copy would not be protected. A program arms a sequence by storing the address of its descriptor just before it.
//! We take the thread out of its lane when it loads such an address, and never put it in while one is armed.

use std::ops::Range;

use libc::user_regs_struct;

use crate::ptrace::Tid;

/// How far a sequence may start from where its descriptor is loaded, and how long it may be.
const NEAR: u64 = 4096;

/// The code of the sequence that `pointer` describes, if it looks like a `struct rseq_cs`.
fn sequence(tid: Tid, pointer: u64) -> Option<Range<u64>> {
    if !pointer.is_multiple_of(32) || !(1 << 16..1 << 47).contains(&pointer) {
        return None;
    }
    let [version_and_flags, start, length, abort] = tid.read_quads(pointer)?;
    let code = start..start.checked_add(length)?;
    let plausible = version_and_flags & !(7 << 32) == 0 && (1..NEAR).contains(&length);
    (plausible && abort != 0 && !code.contains(&abort)).then_some(code)
}

/// Whether `pointer` describes a sequence that starts just after `address`.
pub fn starts_after(tid: Tid, pointer: u64, address: u64) -> bool {
    sequence(tid, pointer).is_some_and(|code| code.start.wrapping_sub(address) < NEAR)
}

/// Whether a stopped thread is in a sequence or is about to enter one.
pub fn is_imminent(tid: Tid, r: &user_regs_struct) -> bool {
    let armed = tid.rseq_area().and_then(|area| tid.read_quads(area + 8)).map(|[descriptor]| descriptor);
    let held = [r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15];
    let sequences = armed.into_iter().chain(held).filter_map(|pointer| sequence(tid, pointer));
    sequences.into_iter().any(|code| (code.start.saturating_sub(NEAR)..code.end).contains(&r.rip))
}
