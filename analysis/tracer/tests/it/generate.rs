//! Random assembly programs that use whatever translation has to preserve.
//!
//! Flags and registers stay live across branches, calls and returns, data lives below the stack pointer, and return
//! addresses are read. All of it feeds a checksum that the program prints. A timer signal, if asked for, ends the
//! program with status 99 unless it interrupted the program's own code.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::Program;

/// `r15` counts rounds, and `r14` is the checksum.
const REGISTERS: [&str; 12] = ["rax", "rcx", "rdx", "rbx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11", "r13"];
const CONDITIONS: [&str; 14] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "g"];
const FUNCTIONS: usize = 8;

/// The ways of linking: at a low address, at a high one, and in writable memory, where code is checked.
pub const LINKS: [&[&str]; 3] = [&["-static"], &["-static-pie"], &["-static", "-Wl,-N,--no-warn-rwx-segments"]];

pub fn program(seed: u64, rounds: u32, timer: bool, link: &[&str]) -> Program {
    let mut random = Rng::with_seed(seed);
    let mut text = include_str!("../programs/generated.s").replace("ROUNDS", &rounds.to_string());
    text = text.replace("INTERVAL", if timer { "700" } else { "0" });
    for function in 0..FUNCTIONS {
        let blocks = random.usize(3..12);
        writeln!(text, "f{function}: mov qword ptr [rsp - 8], 0").unwrap();
        for block in 0..blocks {
            writeln!(text, "f{function}_{block}:").unwrap();
            for _ in 0..random.usize(..6) {
                writeln!(text, "{}", instruction(&mut random)).unwrap();
            }
            let label = format!("f{function}_{}", random.usize(block + 1..=blocks));
            let callee = (function + 1 < FUNCTIONS).then(|| random.usize(function + 1..FUNCTIONS));
            writeln!(text, "{}", transfer(&mut random, &label, callee)).unwrap();
        }
        writeln!(text, "f{function}_{blocks}: {}", ["ret", "rep ret", "ret 0"][random.usize(..3)]).unwrap();
    }
    text += "end:\n";
    let source = tempfile::Builder::new().suffix(".s").tempfile().unwrap();
    std::fs::write(&source, text).unwrap();
    Program::compile(source.path(), &[&["-nostdlib"], link].concat())
}

/// None leaves a flag undefined, so the checksum does not depend on the processor's whims.
fn instruction(random: &mut Rng) -> String {
    let [a, b] = [(); 2].map(|()| REGISTERS[random.usize(..REGISTERS.len())]);
    let data = format!("[rip + data + {}]", 16 * random.usize(..8));
    let operation = ["add", "adc", "sub", "sbb", "cmp"][random.usize(..5)];
    let condition = CONDITIONS[random.usize(..CONDITIONS.len())];
    match random.usize(..15) {
        0 | 1 => format!("{operation} {a}, {b}"),
        2 => format!("{operation} {a}, {data}"),
        3 => format!("{operation} {data}, {a}"),
        4 => format!("{operation} dword ptr {data}, {}", random.i32(..)),
        5 => format!("{operation} byte ptr {data}, {}", ["ah", "bh", "ch", "dh"][random.usize(..4)]),
        6 => format!("cmov{condition} {a}, {data}"),
        7 => format!("set{condition} byte ptr {data}"),
        8 => format!("lock cmpxchg16b {data}"),
        9 => format!("paddq xmm0, {data}; movq xmm1, {a}; pxor xmm0, xmm1; movq {b}, xmm0"),
        10 => format!("xchg [rsp - 8], {a}"),
        11 => format!("push qword ptr {data}; pop {a}"),
        12 => format!("lea r12, {data}; adc {a}, [r12]"),
        13 => format!("crc32 r14, {a}; lea {b}, [r14 + {a} * 8]"),
        _ => format!("mov r12, [rsp]; sub r12, [rip + origin]; add {a}, r12"),
    }
}

fn transfer(random: &mut Rng, label: &str, callee: Option<usize>) -> String {
    let register = REGISTERS[random.usize(..REGISTERS.len())];
    // A call overwrites the word below the stack pointer with an address, which must stay out of the checksum.
    let call = |how: String| format!("{how}; mov [rsp - 8], r14");
    match (random.usize(..14), callee) {
        (0, _) => format!("jmp {label}"),
        (1, _) => format!("lea r12, [rip + {label}]; jmp r12"),
        (2, _) => format!("lea r12, [rip + {label}]; mov [rip + pointer], r12; notrack jmp [rip + pointer]"),
        (3, _) => format!("mov ecx, {}; jrcxz 2f; loop 3f; 2: jmp {label}; 3:", random.u8(..3)),
        (4, _) => format!("mov r12d, {}; 1: adc {register}, r14; dec r12; jnz 1b", random.u8(1..5)),
        (5, _) => call(format!("push {register}; call 1f; jmp 2f; 1: ret 8; 2: nop")),
        (6, Some(callee)) => call(format!("call f{callee}")),
        (7, Some(callee)) => {
            call(format!("lea rcx, [rip + f{callee}]; mov [rip + pointer], rcx; mov ecx, 1; call [rip + pointer]"))
        }
        (8, Some(callee)) => call(format!("lea r12, [rip + f{callee}]; mov [rsp - 8], r12; call [rsp - 8]")),
        _ => format!("j{} {label}", CONDITIONS[random.usize(..CONDITIONS.len())]),
    }
}
