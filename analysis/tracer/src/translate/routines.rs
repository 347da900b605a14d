//! The hand-written code in every lane: pausing for the tracer, system calls, and finding a translation.
//!
//! It is assembled into our read-only data and copied from there. Like all translated code it never touches the
//! program's stack and never traps: a paused thread waits on a futex, and if the tracer has died it jumps back into
//! the program by itself. Each label starts a stretch in which the program's state is kept in the same way;
//! [`super::recover`] has the table.
#![allow(unsafe_code)]

use super::asm::{FLAGS, R10, R11, RAX, RCX, RDI, RDX, RSI};
use super::cache::{MISS_STUB, WATCHED_CALL_STUB};
use crate::lane::layout::{self, Offset};

/// The routines, and the lane offsets of their labels in order of address.
#[repr(C)]
pub struct Routines {
    /// Pauses through the stub in `STUB`, with every register still the program's.
    pub pause: Offset,
    /// The same, with `rcx` in its slot.
    pub pause_without_rcx: Offset,
    /// The same, with `rax` and `rcx` in their slots.
    pub pause_without_rax_rcx: Offset,
    /// From here until the thread resumes, the flags and every register that we use are in their slots.
    pub paused: Offset,
    /// Makes the system call whose instruction is at `TARGET`, unless it is watched. `rcx` is in its slot.
    pub check_call: Offset,
    /// The `syscall` instruction.
    pub call: Offset,
    pub after_call: Offset,
    /// Goes to the translation of `TARGET`, with every register the program's.
    pub dispatch: Offset,
    pub dispatch_without_rax_rcx: Offset,
    pub end: Offset,
    pub code: [u8; 1024],
}

pub fn routines() -> &'static Routines {
    unsafe extern "C" {
        // SAFETY: the assembly below defines this symbol with the layout of `Routines`, in read-only data.
        safe static jitscope_tracer_routines: Routines;
    }
    &jitscope_tracer_routines
}

std::arch::global_asm!(
    r#"
    .pushsection .rodata.jitscope_tracer_routines, "a"
    .globl jitscope_tracer_routines
    .hidden jitscope_tracer_routines
    .balign 4
jitscope_tracer_routines:
    .irp label, pause, pause_without_rcx, pause_without_rax_rcx, paused, check_call, call, after_call, dispatch, dispatch_without_rax_rcx, end
    .long .Ljt_\label - .Ljt_pause + {ROUTINES}
    .endr

.Ljt_pause:
    .set .Llane, .Ljt_pause - {ROUTINES}
    mov [rip + .Llane + {rcx}], rcx
.Ljt_pause_without_rcx:
    mov [rip + .Llane + {rax}], rax
.Ljt_pause_without_rax_rcx:
    mov [rip + .Llane + {rdx}], rdx
    mov [rip + .Llane + {rsi}], rsi
    mov [rip + .Llane + {rdi}], rdi
    mov [rip + .Llane + {r10}], r10
    mov [rip + .Llane + {r11}], r11
    lahf
    seto al
    mov [rip + .Llane + {flags}], rax
.Ljt_paused:
    lea rdx, [rip + .Llane]
    mov eax, [rip + .Llane + {STUB}]
    mov ecx, [rdx + rax + {STUB_RESUME}]
    jrcxz .Ljt_ask

    // A chunk has ended. Publish it, and wait only if the ring is full.
    add rcx, rdx
    mov [rip + .Llane + {RESUME}], rcx
    mov rax, [rip + .Llane + {CURSOR}]
    cmp rax, [rip + .Llane + {LOG_END}]
    cmove rax, [rip + .Llane + {LOG_START}]
    mov [rip + .Llane + {CURSOR}], rax
    mov [rip + .Llane + {PUBLISHED}], rax
    xor r10d, r10d // Such a wait is too long to poll through.
    cmp rax, [rip + .Llane + {BARRIER}]
    je .Ljt_post
    test eax, 3 * {CHUNK} // Waking the tracer is worth it only for several chunks.
    jz .Ljt_ring
    jmp .Ljt_poll
.Ljt_ask:
    mov r10d, [rip + .Llane + {SPINS}]
.Ljt_post:
    mov dword ptr [rip + .Llane + {REQUEST}], {ASKING}
.Ljt_ring:
    lock inc dword ptr [rip + .Llane + {BELL}]
    cmp dword ptr [rip + .Llane + {TRACER_ASLEEP}], 0
    je .Ljt_poll
    lea rdi, [rip + .Llane + {BELL}]
    mov esi, {FUTEX_WAKE}
    mov edx, 1
    mov eax, {SYS_futex}
    syscall
.Ljt_poll:
    test dword ptr [rip + .Llane + {OWNER}], {OWNER_DIED}
    jnz .Ljt_orphaned
    cmp dword ptr [rip + .Llane + {REQUEST}], {IDLE}
    je .Ljt_resume
    pause
    dec r10d
    jg .Ljt_poll
    lea rdi, [rip + .Llane + {REQUEST}]
    mov eax, {ASKING}
    mov edx, {SLEEPING}
    lock cmpxchg [rdi], edx
    mov esi, {FUTEX_WAIT}
    lea r10, [rip + .Llane + {NAP}]
    mov eax, {SYS_futex}
    syscall
    xor r10d, r10d
    jmp .Ljt_poll

.Ljt_orphaned:
    lea rdx, [rip + .Llane]
    mov eax, [rip + .Llane + {STUB}]
    mov rax, [rdx + rax + {STUB_ADDRESS}]
    test rax, rax
    cmovz rax, [rip + .Llane + {TARGET}]
    mov [rip + .Llane + {RESUME}], rax
.Ljt_resume:
    mov rax, [rip + .Llane + {flags}]
    add al, 0x7f // Overflows if the overflow flag was set.
    sahf
    mov rax, [rip + .Llane + {rax}]
    mov rcx, [rip + .Llane + {rcx}]
    mov rdx, [rip + .Llane + {rdx}]
    mov rsi, [rip + .Llane + {rsi}]
    mov rdi, [rip + .Llane + {rdi}]
    mov r10, [rip + .Llane + {r10}]
    mov r11, [rip + .Llane + {r11}]
    jmp qword ptr [rip + .Llane + {RESUME}]

    // `syscall` overwrites rcx and r11, so we may too.
.Ljt_check_call:
    movzx ecx, ax
    lea r11, [rip + .Llane + {WATCHED_CALLS}]
    movzx ecx, byte ptr [r11 + rcx]
    jrcxz .Ljt_call
    jmp .Llane + {WATCHED_CALL_STUB}
.Ljt_call:
    syscall
.Ljt_after_call:
    mov rcx, [rip + .Llane + {TARGET}]
    lea rcx, [rcx + 2]
    mov [rip + .Llane + {TARGET}], rcx
.Ljt_dispatch:
    mov [rip + .Llane + {rcx}], rcx
    mov [rip + .Llane + {rax}], rax
.Ljt_dispatch_without_rax_rcx:
    // The tracer may have died while the thread was blocked.
    movzx ecx, byte ptr [rip + .Llane + {OWNER} + 3]
    jrcxz .Ljt_look_up
    jmp .Llane + {MISS_STUB}
.Ljt_look_up:
    crc32 rcx, qword ptr [rip + .Llane + {TARGET}]
    movzx ecx, cx
    lea rax, [rip + .Llane + {LANDINGS}]
    mov ecx, [rax + rcx * 4]
    lea rax, [rax + rcx + {STUBS} - {LANDINGS}]
    jmp rax
.Ljt_end:
    .org .Ljt_pause + 1024, 0xcc
    .popsection
    "#,
    rax = const RAX.slot(),
    rcx = const RCX.slot(),
    rdx = const RDX.slot(),
    rsi = const RSI.slot(),
    rdi = const RDI.slot(),
    r10 = const R10.slot(),
    r11 = const R11.slot(),
    flags = const FLAGS.slot(),
    ASKING = const layout::ASKING,
    BARRIER = const layout::BARRIER,
    BELL = const layout::BELL,
    CHUNK = const layout::CHUNK,
    CURSOR = const layout::CURSOR,
    IDLE = const layout::IDLE,
    LANDINGS = const layout::LANDINGS,
    LOG_END = const layout::LOG_END,
    LOG_START = const layout::LOG_START,
    NAP = const layout::NAP,
    OWNER = const layout::OWNER,
    PUBLISHED = const layout::PUBLISHED,
    REQUEST = const layout::REQUEST,
    RESUME = const layout::RESUME,
    ROUTINES = const layout::ROUTINES,
    SLEEPING = const layout::SLEEPING,
    SPINS = const layout::SPINS,
    STUB = const layout::STUB,
    STUBS = const layout::STUBS,
    STUB_ADDRESS = const layout::STUB_ADDRESS,
    STUB_RESUME = const layout::STUB_RESUME,
    TARGET = const layout::TARGET,
    TRACER_ASLEEP = const layout::TRACER_ASLEEP,
    WATCHED_CALLS = const layout::WATCHED_CALLS,
    MISS_STUB = const MISS_STUB,
    WATCHED_CALL_STUB = const WATCHED_CALL_STUB,
    FUTEX_WAIT = const libc::FUTEX_WAIT,
    FUTEX_WAKE = const libc::FUTEX_WAKE,
    OWNER_DIED = const libc::FUTEX_OWNER_DIED,
    SYS_futex = const libc::SYS_futex,
);
