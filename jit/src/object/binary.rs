//! Objects that hold plain data: big ints, bytes, byte arrays and typed arrays.

use dashu_int::IBig;

use crate::heap::{Gc, GcVec, Heap, Tailed, Trace, Tracer, trace_fields};
use crate::value::Value;

/// An int that does not fit in 63 bits.
pub struct BigInt(pub IBig);

impl Trace for BigInt {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.charge(size_of_val(self.0.as_sign_words().1));
    }
}

/// The bytes are in the tail.
#[repr(C)]
pub struct Bytes {
    pub len: Value,
}
trace_fields!(Bytes);

impl Tailed for Bytes {
    type Item = u8;

    #[inline]
    fn tail_len(&self, _: u16) -> usize {
        self.len.bits() as usize / 2
    }
}

impl Bytes {
    /// Bytes to be filled in through `edit_tail` before Python code sees them.
    pub fn zeros(heap: &mut Heap, len: usize) -> Gc<Self> {
        heap.alloc_tailed(Self { len: Value::size(len) }, 0)
    }

    #[inline]
    pub fn new(heap: &mut Heap, bytes: &[u8]) -> Gc<Self> {
        Self::joined(heap, &[bytes])
    }

    #[inline(always)]
    pub fn joined(heap: &mut Heap, parts: &[&[u8]]) -> Gc<Self> {
        heap.alloc_copied(Self { len: Value::size(parts.iter().map(|part| part.len()).sum()) }, parts)
    }
}

#[repr(C)]
pub struct ByteArray {
    pub bytes: GcVec<u8>,
}

impl Trace for ByteArray {
    fn trace(&self, tracer: &mut Tracer) {
        self.bytes.trace_storage_around(tracer);
    }
}

impl Gc<ByteArray> {
    /// Deletes the first bytes without moving the others, so that a buffer is consumed in linear time.
    #[allow(unsafe_code)]
    pub fn drop_front(self, count: usize) {
        // SAFETY: a byte array is traced as `skip` requires, and its vector never passes to another owner.
        unsafe { self.edit_plain().bytes.skip(count) };
    }
}

/// An `array.array`: items of one C type, in the machine's byte order. The type never changes.
#[repr(C)]
pub struct Array {
    pub bytes: GcVec<u8>,
    /// The letter that names the type, as in `b'd'`.
    pub typecode: u8,
}
trace_fields!(Array: bytes);
