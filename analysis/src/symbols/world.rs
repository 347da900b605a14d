//! The state of every address space at one moment of the replay, and what an address means in it.

use std::rc::Rc;

use super::binaries::{Binaries, BinaryId};
use super::jit::{Entry, EntryId, JitCode, Step, is_alone};
use super::lives::Lives;
use super::loaded::Loaded;
use super::names::Names;
use super::range_map::RangeMap;
use super::{Format, Origin, Region, Site, Space, tier};
use crate::recording::{CodeId, Frame, Id, Kind, ProcessId, Tier};

/// What is mapped at an address.
#[derive(Clone, Copy)]
struct Mapped {
    binary: BinaryId,
    /// Added to an address, it gives the offset in the file.
    to_offset: u64,
    time: u64,
}

/// A child shares `mapped` with its parent until either changes it. There are no records of unmapping, so
/// `mapped` ends up covering all that was ever executable.
#[derive(Clone, Default)]
struct AddressSpace {
    mapped: Rc<RangeMap<Mapped>>,
    /// The dump has ended before the process, so the code that it loaded may be out of date.
    outdated: bool,
}

pub(super) struct World<'a> {
    pub names: Names,
    pub lives: Lives,
    pub jit: JitCode<'a>,
    pub binaries: Binaries<'a>,
    spaces: Vec<AddressSpace>,
    loaded: Loaded,
}

impl<'a> World<'a> {
    pub fn new(names: Names, lives: Lives, jit: JitCode<'a>, binaries: Binaries<'a>) -> Self {
        let spaces = vec![AddressSpace::default(); lives.all.len()];
        Self { loaded: Loaded::new(spaces.len()), names, lives, jit, binaries, spaces }
    }

    /// Starts a process, as a copy of its parent if it has one.
    pub fn begin(&mut self, process: ProcessId) {
        if let Some(parent) = self.lives.all[process].parent {
            self.spaces[process.index()] = self.spaces[parent.index()].clone();
            self.loaded.fork(process, parent);
        }
    }

    /// Maps a region, and says whether that can change the meaning of an address.
    pub fn map(&mut self, process: ProcessId, time: u64, region: Region) -> bool {
        let Region { range, offset, file } = region;
        let binary = self.binaries.id(self.lives.all[process].pid, file);
        let mapped = Mapped { binary, to_offset: offset.wrapping_sub(range.start), time };
        let mut unchanged = 0;
        Rc::make_mut(&mut self.spaces[process.index()].mapped).replace(range.clone(), mapped, |part, old| {
            unchanged += if old.binary == binary { part.end - part.start } else { 0 };
        });
        // A JIT that flips protections maps the same memory again and again.
        !self.binaries.is_anonymous(binary) || unchanged < range.end - range.start
    }

    /// Puts JIT code in its place, and gives its process.
    pub fn load(&mut self, step: &Step) -> ProcessId {
        let entries = &mut self.jit.entries;
        let process = self.jit.sources[entries[step.entry].source].process;
        self.spaces[process.index()].outdated = step.is_last_known;
        let emptied = step.from.map(|from| (entries[from].range.clone(), None));
        for (range, entry) in emptied.into_iter().chain([(entries[step.entry].range.clone(), Some(step.entry))]) {
            self.loaded.write(process, range, entry, |old| _ = entries[old].replaced.get_or_insert(step.time));
        }
        process
    }

    /// What `site` means at `time`, which the replay has reached, and whether that is surely no code at all.
    pub fn frame(&mut self, site: Site, time: u64) -> (Frame, bool) {
        let address = site.address;
        let (mut mapping, mut kind, mut ambiguous, mut stray) = (None, Kind::Unknown, false, false);
        let code = match site.space {
            Space::Guest => None,
            Space::Kernel => {
                let (module, code) = self.binaries.kernel_function(address, &mut self.names);
                (mapping, kind) = (Some(module), Kind::Kernel);
                code
            }
            Space::User => {
                let process = self.lives.at(site.pid, time);
                let all_mapped = &self.spaces[process.index()].mapped;
                let mapped = all_mapped.get(address);
                stray = mapped.is_none() && !all_mapped.is_empty();
                if let Some(mapped) = mapped {
                    let opened = self.binaries.open(mapped.binary, &mut self.names);
                    (mapping, kind) = (Some(opened.0), opened.1);
                }
                let found = self.user_code(process, address, time, mapped);
                ambiguous = found.is_some_and(|(_, contested)| contested);
                found.map(|(code, _)| code)
            }
        };
        let function = match code {
            Some(code) => self.names.recording.code[code].function,
            None => self.names.stand_in(kind, mapping),
        };
        (Frame { address, function, code, mapping, ambiguous, source: Vec::new() }, stray && code.is_none())
    }

    /// The code at an address, by the order of precedence in [`super`], and whether it had rivals.
    fn user_code(
        &mut self,
        process: ProcessId,
        address: u64,
        time: u64,
        mapped: Option<Mapped>,
    ) -> Option<(CodeId, bool)> {
        let loaded = self.loaded.get(process, address);
        if let Some(mapped) = mapped
            && loaded.is_none_or(|entry| self.jit.entries[entry].loaded < Some(mapped.time))
            && let offset = address.wrapping_add(mapped.to_offset)
            && let Some(code) = self.binaries.function(mapped.binary, offset, address, process, &mut self.names)
        {
            return Some((code, false));
        }
        // A forked child starts a map of its own, without the code that it inherited.
        let mut ancestry = std::iter::successors(Some(process), |&process| self.lives.all[process].parent);
        let (entry, contested) =
            (self.spaces[process.index()].outdated.then(|| self.jit.timeless(process, address)).flatten())
                .map(|(entry, contested)| (entry, contested || loaded.is_some()))
                .or(loaded.map(|entry| (entry, false)))
                .or_else(|| ancestry.find_map(|process| self.jit.timeless(process, address)))
                .or_else(|| Some((self.jit.announced_late(process, address, time)?, false)))?;
        Some((self.jit_code(entry), contested))
    }

    /// The recording's row for an entry.
    fn jit_code(&mut self, id: EntryId) -> CodeId {
        let entry = &mut self.jit.entries[id];
        let name = || String::from_utf8_lossy(&entry.name).into_owned();
        *entry.code.get_or_insert_with(|| self.names.code(Kind::Jit, name(), entry.range.clone(), None))
    }

    /// After the replay, the name of the JIT code at an address, unless that came only at `before` or later.
    pub fn jit_name_at(&self, process: ProcessId, address: u64, before: Option<u64>) -> Option<&[u8]> {
        let loaded = self.loaded.get(process, address);
        let loaded = loaded.filter(|&id| before.is_none() || self.jit.entries[id].loaded < before);
        Some(&self.jit.entries[loaded.or_else(|| Some(self.jit.timeless(process, address)?.0))?].name)
    }

    /// The mangled name of the native function at an address, if its binary is open.
    pub fn native_name_at(&self, process: ProcessId, address: u64) -> Option<&[u8]> {
        let mapped = self.spaces[process.index()].mapped.get(address)?;
        let elf = self.binaries.elf(mapped.binary)?;
        Some(elf.symbols.find(elf.address_of(address.wrapping_add(mapped.to_offset))?)?.1)
    }

    /// Ends the replay by listing the JIT code that never ran, which counts for size and placement.
    ///
    /// A timeless entry that lies in no generated memory is not code of this process: it is V8's bytecode, or a line
    /// left by an earlier process with the same pid.
    pub fn list_jit_code(&mut self) {
        let alone = is_alone(&self.names.recording);
        for id in 0..self.jit.entries.len() {
            let Entry { source, loaded, replaced, code, ref range, .. } = self.jit.entries[id];
            let (process, file) = (self.jit.sources[source].process, self.jit.sources[source].file);
            let mapped = self.spaces[process.index()].mapped.get(range.start);
            let generated = mapped.is_some_and(|mapped| self.binaries.is_anonymous(mapped.binary));
            let belongs = || match loaded {
                Some(_) => generated || file.origin != Origin::Guessed,
                None => generated && self.jit.timeless(process, range.start).is_some(),
            };
            if !(alone || code.is_some() || belongs()) {
                continue;
            }
            let mapping = mapped.map(|mapped| self.binaries.open(mapped.binary, &mut self.names).0);
            let code = self.jit_code(id);
            let recording = &mut self.names.recording;
            let code = &mut recording.code[code];
            (code.process, code.mapping, code.loaded, code.replaced) = (Some(process), mapping, loaded, replaced);
            if alone && file.format == Format::PerfMap && tier::is_v8_bytecode(&recording.functions[code.function].name)
            {
                code.tier = Tier::Bytecode;
            }
        }
    }
}
