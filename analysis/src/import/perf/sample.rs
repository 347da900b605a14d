//! The body of a `PERF_RECORD_SAMPLE`, and the call chain in it.

use super::{Attribute, Fields, sample_field as field};
use crate::symbols::{Site, Space};

const READ_TIMES: u64 = 0b11;
const READ_ID: u64 = 1 << 2;
const READ_GROUP: u64 = 1 << 3;
const READ_LOST: u64 = 1 << 4;

const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_HARDWARE_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

/// Entries of a call chain from here up are no addresses: they say whose addresses follow.
const FIRST_CONTEXT: u64 = -4095i64 as u64;
const CONTEXT_KERNEL: u64 = -128i64 as u64;
const CONTEXT_USER: u64 = -512i64 as u64;
const CONTEXT_USER_DEFERRED: u64 = -640i64 as u64;

/// What `kernel.perf_event_max_stack` is unless it has been changed.
const USUAL_MOST_FRAMES: u16 = 127;

/// Positions in `enum perf_event_x86_regs`.
const RBP: u32 = 6;
const RSP: u32 = 7;
const RIP: u32 = 8;

/// The address space that a record's `misc` field names.
pub(super) fn space(misc: u16) -> Space {
    match misc & 7 {
        1 => Space::Kernel,
        3..=5 => Space::Guest,
        _ => Space::User,
    }
}

/// The fields of a sample that we use. Those that it lacks are zero or empty.
pub(super) struct Sample<'a> {
    attribute: &'a Attribute,
    space: Space,
    address: u64,
    pub pid: u32,
    pub tid: u32,
    pub time: u64,
    pub period: u64,
    /// The id and value of each counter that was read with the sample.
    pub counters: Vec<(u64, u64)>,
    chain: Fields<'a>,
    branches: Fields<'a>,
    registers: Fields<'a>,
    stack: Fields<'a>,
}

impl<'a> Sample<'a> {
    pub fn parse(attribute: &'a Attribute, misc: u16, mut body: Fields<'a>) -> Option<Self> {
        let has = |field| attribute.has(field);
        let empty = body.take(0)?;
        body.words(attribute.count(field::IDENTIFIER))?;
        let address = if has(field::IP) { body.u64()? } else { 0 };
        let (pid, tid) = if has(field::TID) { (body.u32()?, body.u32()?) } else { (0, 0) };
        let time = if has(field::TIME) { body.u64()? } else { 0 };
        body.words(attribute.count(field::ADDR | field::ID | field::STREAM_ID | field::CPU))?;
        let period = if has(field::PERIOD) { body.u64()? } else { attribute.period };
        let counters = if has(field::READ) { counters(attribute.read_format, &mut body)? } else { Vec::new() };
        let chain = if has(field::CALLCHAIN) { body.u64().and_then(|count| body.words(count))? } else { empty };
        if has(field::RAW) {
            body.u32().and_then(|size| body.take(size.into()))?;
        }
        let mut branches = empty;
        if has(field::BRANCH_STACK) {
            let count = body.u64()?;
            body.words((attribute.branch_sample_type & BRANCH_HARDWARE_INDEX != 0).into())?;
            branches = body.words(count.checked_mul(3)?)?;
            body.words(if attribute.branch_sample_type & BRANCH_COUNTERS != 0 { count } else { 0 })?;
        }
        let mut registers = empty;
        if has(field::REGS_USER) && body.u64()? != 0 {
            registers = body.words(attribute.user_registers.count_ones().into())?;
        }
        let mut stack = empty;
        if has(field::STACK_USER)
            && let size @ 1.. = body.u64()?
        {
            stack = body.take(size)?.take(body.u64()?.min(size))?;
        }
        let space = space(misc);
        Some(Self { attribute, space, address, pid, tid, time, period, counters, chain, branches, registers, stack })
    }

    /// The source, the target and whether it was mispredicted, for each branch that the CPU logged.
    pub fn branches(&self) -> impl Iterator<Item = (u64, u64, bool)> {
        self.branch_entries().take(if self.has_hardware_call_stack() { 0 } else { usize::MAX })
    }

    /// Appends the sampled instruction and its callers, innermost first.
    pub fn call_chain(&self, is_x86_64: bool, sites: &mut Vec<Site>) {
        // The sample's own address is the more exact, where the event is precise, so it replaces the chain's first.
        sites.push(Site::new(self.space, self.pid, self.address));
        let (mut space, mut interrupted, mut first) = (self.space, true, true);
        for entry in self.chain.all_words() {
            match entry {
                // What follows is a cookie for a later record.
                CONTEXT_USER_DEFERRED => break,
                CONTEXT_KERNEL => (space, interrupted) = (Space::Kernel, true),
                CONTEXT_USER => (space, interrupted) = (Space::User, true),
                FIRST_CONTEXT.. => (space, interrupted) = (Space::Guest, true),
                0 => {}
                address => {
                    let address = address - u64::from(!std::mem::take(&mut interrupted));
                    if !(std::mem::take(&mut first) && space == self.space) {
                        sites.push(Site::new(space, self.pid, address));
                    }
                }
            }
        }
        let user = |address| Site::new(Space::User, self.pid, address);
        if self.has_hardware_call_stack() {
            let callers = self.branch_entries().map(|(call, ..)| user(call));
            if let Some(innermost) = sites.iter().position(|site| site.space == Space::User) {
                sites.truncate(innermost + 1);
            }
            sites.extend(callers);
        } else if is_x86_64 && !self.stack.rest.is_empty() {
            sites.extend(self.register(RIP).filter(|_| self.space != Space::User).map(user));
            sites.extend(self.return_addresses().map(|address| user(address.saturating_sub(1))));
        }
    }

    /// The kernel's limit on frames, if the call chain has reached it.
    pub fn cut_at(&self) -> Option<u16> {
        let limit = if self.attribute.most_frames == 0 { USUAL_MOST_FRAMES } else { self.attribute.most_frames };
        let frames = || self.chain.all_words().filter(|&entry| entry < FIRST_CONTEXT).count();
        (self.chain.rest.len() / 8 >= usize::from(limit) && frames() == usize::from(limit)).then_some(limit)
    }

    fn has_hardware_call_stack(&self) -> bool {
        self.attribute.branch_sample_type & BRANCH_CALL_STACK != 0
    }

    fn branch_entries(&self) -> impl Iterator<Item = (u64, u64, bool)> {
        let mut entries = self.branches;
        std::iter::from_fn(move || Some((entries.u64()?, entries.u64()?, entries.bits()? & 1 != 0)))
            .filter(|&(from, to, _)| (from, to) != (0, 0))
    }

    fn register(&self, number: u32) -> Option<u64> {
        let present = self.attribute.user_registers;
        let position = (present & ((1 << number) - 1)).count_ones();
        self.registers.all_words().nth(position as usize).filter(|_| present & (1 << number) != 0)
    }

    /// Follows frame pointers through the copy of the stack. Each frame must lie above the last, so the walk ends.
    fn return_addresses(&self) -> impl Iterator<Item = u64> {
        let (top, mut next) = (self.register(RSP), self.register(RBP));
        std::iter::from_fn(move || {
            let address = next?;
            let mut frame = self.stack.at(address.checked_sub(top?)?)?;
            next = frame.u64().filter(|&caller| caller > address);
            frame.u64()
        })
    }
}

/// Takes a `struct read_format`, and gives each counter's id and value if it has ids.
fn counters(format: u64, body: &mut Fields) -> Option<Vec<(u64, u64)>> {
    let words = |bits: u64| u64::from((format & bits).count_ones());
    let grouped = format & READ_GROUP != 0;
    let first = body.u64()?;
    body.words(words(READ_TIMES))?;
    let mut counters = Vec::new();
    for _ in 0..if grouped { first } else { 1 } {
        let value = if grouped { body.u64()? } else { first };
        counters.extend(body.words(words(READ_ID))?.u64().map(|id| (id, value)));
        body.words(words(READ_LOST))?;
    }
    Some(counters)
}
