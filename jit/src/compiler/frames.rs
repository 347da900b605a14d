//! The native stack: entering compiled code, and walking and changing its frames.
//!
//! Every compiled function and shim starts with `push rbp; mov rbp, rsp`. A run of compiled frames begins at the
//! `Enter` shim and ends at a helper or trap, and `Enter` links each run to the one further out.
#![allow(unsafe_code)]

use super::Compiler;
use super::context::{Context, Form, Home};
use super::helpers::RAISED;
use super::lir::Reg;
use super::memory::Address;
use super::shims::{OUTER_EXIT_FRAME_OFFSET, Shim};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// The frame pointer of a compiled function or shim that is still running.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct NativeFrame(usize);

impl NativeFrame {
    fn word(self, offset: isize) -> *mut usize {
        self.0.wrapping_add_signed(offset) as *mut usize
    }

    fn read(self, offset: isize) -> usize {
        // SAFETY: the frame is live, and callers name only words that it has written.
        unsafe { self.word(offset).read() }
    }

    pub fn caller(self) -> Self {
        Self(self.read(0))
    }

    /// For the frame of the `Stub` trap, this is the number that the stub pushed.
    pub fn return_address(self) -> usize {
        self.read(8)
    }

    pub fn set_return_address(self, address: usize) {
        // SAFETY: the frame is live, and its return address is read only when it returns or is unwound.
        unsafe { self.word(8).write(address) };
    }

    fn home(self, home: Home) -> u64 {
        self.read(home.offset() as isize) as u64
    }
}

/// The registers of the code that trapped, by number. They are restored from here.
#[repr(transparent)]
pub struct Registers([u64; 32]);

impl Registers {
    pub fn get(&self, reg: Reg) -> u64 {
        self.0[usize::from(reg.0)]
    }

    pub fn set(&mut self, reg: Reg, bits: u64) {
        self.0[usize::from(reg.0)] = bits;
    }

    /// Notes the value that each datum has in the frame that trapped.
    pub fn sample(&self, context: &mut Context, frame: NativeFrame) {
        for datum in context.data.iter_mut().filter(|datum| datum.form == Form::Tagged) {
            let bits = datum.register.map(|reg| self.get(reg)).or_else(|| datum.home.map(|home| frame.home(home)));
            datum.sample = bits.map(Value::from_bits);
        }
    }
}

impl Compiler {
    /// The frame of the shim through which compiled code last called the runtime, while that call lasts.
    pub(super) fn trap_frame(&self) -> NativeFrame {
        NativeFrame(self.exit_frame)
    }

    /// Every frame that was called by compiled code, from the innermost out, with its return address.
    pub(super) fn frames(&self) -> Vec<(NativeFrame, Address)> {
        let mut frames = Vec::new();
        let mut frame = self.trap_frame();
        while frame.0 != 0 {
            match self.memory.relative(frame.return_address()) {
                Some(address) if address == self.shims.returned => {
                    frame = NativeFrame(frame.caller().read(OUTER_EXIT_FRAME_OFFSET));
                    continue;
                }
                Some(address) => frames.push((frame, address)),
                None => {}
            }
            frame = frame.caller();
        }
        frames
    }
}

impl Vm {
    /// Runs the code of an entry of the array convention.
    #[inline]
    pub(super) fn enter(&mut self, entry: Address, slots: &[Value]) -> PyResult {
        let memory = &self.compiler.memory;
        let (shim, entry) = (memory.absolute(self.compiler.shims.address(Shim::Enter)), memory.absolute(entry));
        // SAFETY: the shim follows the C convention. The entry reads only the slots that its function has.
        let bits = unsafe {
            let enter: extern "C" fn(*mut Vm, usize, *const Value) -> u64 = std::mem::transmute(shim);
            enter(self, entry, slots.as_ptr())
        };
        if bits == RAISED { Err(Raised) } else { Ok(Value::from_bits(bits)) }
    }
}
