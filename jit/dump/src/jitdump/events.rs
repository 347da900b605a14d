//! Joins each load with the records that describe it.
//!
//! perf gives a line table to whichever load comes next. Here it goes to the next load at its address, which is the
//! same for most writers and also right for LLVM's JITLink, which writes several tables and then several loads.

use std::collections::HashMap;

use super::lines::{self, Lines};
use super::{Damage, DebugInfo, JitDump, Load, Move, Record, Records, UnwindingInfo};

/// A change to the process's code.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Code appeared.
    Load(Function<'a>),
    /// Code moved.
    Move(Move),
}

/// A load with its source lines and unwind tables.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The name, address, time and code.
    pub load: Load<'a>,
    /// The unwind tables, if the writer gave any.
    pub unwinding: Option<UnwindingInfo<'a>>,
    pub(super) debug_info: Option<DebugInfo<'a>>,
    line_bias: u64,
}

impl<'a> Function<'a> {
    /// The source lines, decoded on demand. There are none if the writer gave no table.
    pub fn lines(&self) -> Lines<'a> {
        Lines::new(self.debug_info, &self.load, self.line_bias)
    }
}

impl<'a> JitDump<'a> {
    /// The loads and moves in file order, and the damage among them.
    pub fn events(&self) -> Events<'a> {
        let uncorrected = Events { records: self.records(), tables: HashMap::new(), unwinding: None, line_bias: 0 };
        let line_bias = lines::detect_bias(&self.header, uncorrected.clone().functions());
        Events { line_bias, ..uncorrected }
    }
}

/// The iterator of [`JitDump::events`].
#[derive(Clone, Debug)]
pub struct Events<'a> {
    records: Records<'a>,
    /// Line tables that wait for their load, by its address.
    tables: HashMap<u64, DebugInfo<'a>>,
    unwinding: Option<UnwindingInfo<'a>>,
    line_bias: u64,
}

impl<'a> Events<'a> {
    /// Just the loads, with moves and damage passed over.
    pub fn functions(self) -> impl Iterator<Item = Function<'a>> {
        self.filter_map(|event| match event {
            Ok(Event::Load(function)) => Some(function),
            _ => None,
        })
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Result<Event<'a>, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.records.next()? {
                Ok(Record::Load(load)) => {
                    let (debug_info, unwinding) = (self.tables.remove(&load.address), self.unwinding.take());
                    return Some(Ok(Event::Load(Function { load, unwinding, debug_info, line_bias: self.line_bias })));
                }
                Ok(Record::Move(moved)) => return Some(Ok(Event::Move(moved))),
                Ok(Record::DebugInfo(table)) => _ = self.tables.insert(table.address, table),
                Ok(Record::UnwindingInfo(tables)) => self.unwinding = Some(tables),
                Ok(Record::Close | Record::Unknown { .. }) => {}
                Err(damage) => {
                    // The lost record may have been the load that these tables belong to.
                    self.unwinding = None;
                    return Some(Err(damage));
                }
            }
        }
    }
}
