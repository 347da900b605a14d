//! A lane's translations, and how they get linked.
//!
//! Translation is lazy. A branch that has never been taken goes to a *stub*, which pauses the thread and asks for the
//! rest. An indirect branch hashes its target to a chain of *landings*, each of which lets one address through; every
//! chain ends at the miss stub. A request can cost two context switches, so its answer also has the code that is
//! likely to come next, which halves their number.
//!
//! Invariants: a stub's meaning never changes. All branches to a program address go to its *home*, the start of its
//! first translation, so replacing a translation takes one patch.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use super::asm::{Asm, Mem, RAX, RCX, crc};
use super::decode::Source;
use super::recover::{Mark, Pc, Spilled, State};
use super::relocate::Relocator;
use super::routines::routines;
use super::{Program, Untranslatable};
use crate::lane::Memory;
use crate::lane::layout::*;

pub(super) const MISS_STUB: Offset = STUBS;
pub(super) const WATCHED_CALL_STUB: Offset = STUBS + STUB_BYTES;

/// More than one request can add, of code or of stubs.
const HEADROOM: u32 = 1 << 18;
/// How many guesses an answer may follow, and how many conditional branches may stand in the way of one.
const MAX_GUESSES: usize = 20;
const MAX_DOUBT: usize = 6;

/// Why a thread has paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// It needs code; see [`Cache::extend`].
    Code(Edge),
    /// Its log is full.
    LogSpace,
    /// It is about to make a system call that we watch.
    WatchedCall,
}

/// A way out of translated code that leads nowhere yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// A direct branch whose displacement ends at `site`.
    Direct { site: Offset, target: u64 },
    /// An indirect branch with no landing.
    Indirect,
    /// A check found that the program's code has changed.
    Stale,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Stub {
    pub request: Request,
    pub state: State,
}

/// Where a fragment leads if none of its conditional branches is taken.
#[derive(Clone, Copy)]
pub(super) enum Guess {
    /// Its last jump, whose displacement ends at `site`.
    Direct {
        site: Offset,
        target: u64,
    },
    Return {
        address: u64,
    },
}

#[derive(Clone, Copy)]
struct Home {
    at: Offset,
    /// The fragment that was first translated there.
    fragment: u32,
    /// False while it leads to a stub, because its code has changed.
    current: bool,
}

struct Fragment {
    address: u64,
    /// Its bytes in [`Cache::originals`].
    code: Range<u32>,
}

/// Where control is about to go.
#[expect(clippy::large_enum_variant, reason = "it lives briefly on the stack, while a thread waits")]
enum Destination {
    Translated(Offset),
    New(Source),
}

pub struct Cache {
    pub memory: Memory,
    /// Code that is being emitted; its origin is the end of all that was emitted before.
    pub(super) asm: Asm,
    /// Code for stubs and patches.
    aside: Asm,
    pub(super) relocator: Relocator,
    pub(super) marks: Vec<Mark>,
    stubs: Vec<Stub>,
    fragments: Vec<Fragment>,
    originals: Vec<u8>,
    homes: FxHashMap<u64, Home>,
    landings: FxHashSet<u64>,
    /// During an answer: each guess with its doubt, and the doubt of the code that is being emitted.
    guesses: VecDeque<(Guess, usize)>,
    pub(super) doubt: usize,
    /// The bar of each page of checked code, by the page's address.
    bars: BTreeMap<u64, Offset>,
}

impl Cache {
    pub fn new(memory: Memory) -> Self {
        memory.write(ROUTINES, &routines().code);
        let mut cache = Self {
            memory,
            asm: Asm { origin: FRAGMENTS, bytes: Vec::new() },
            aside: Asm::default(),
            relocator: Relocator::new(),
            marks: Vec::new(),
            stubs: Vec::new(),
            fragments: Vec::new(),
            originals: Vec::new(),
            homes: FxHashMap::default(),
            landings: FxHashSet::default(),
            guesses: VecDeque::new(),
            doubt: 0,
            bars: BTreeMap::new(),
        };
        cache.add_stub(Request::Code(Edge::Indirect), State::in_transit(Spilled::RAX_RCX), None, None);
        cache.add_stub(Request::WatchedCall, State::in_transit(Spilled::RCX), None, None);
        cache
    }

    /// Forgets every translation. No thread may be in the lane.
    pub fn flush(&mut self) {
        self.memory.zero(LANDINGS, LANDINGS_BYTES);
        self.asm.restart(FRAGMENTS);
        self.marks.clear();
        self.stubs.truncate(2);
        self.fragments.clear();
        self.originals.clear();
        self.homes.clear();
        self.landings.clear();
        self.bars.clear();
    }

    /// After a flush, frees the memory that the translations took.
    pub fn shrink(&mut self) {
        self.memory.discard(STUBS + PAGE..ROUTINES);
        self.memory.discard(FRAGMENTS..FRAGMENTS_END);
        self.stubs.shrink_to_fit();
        (self.marks, self.fragments, self.originals, self.homes, self.landings) = Default::default();
    }

    /// Whether it has translated anything since it last shrank.
    pub fn holds_memory(&self) -> bool {
        self.marks.capacity() > 0
    }

    /// Makes the checks of code in `range` fail wherever `executable` is false for its page, and pass elsewhere.
    pub fn bar_pages(&self, range: Range<u64>, executable: impl Fn(u64) -> bool) {
        for (&page, &bar) in self.bars.range(range) {
            self.memory.write(bar, &[u8::from(!executable(page))]);
        }
    }

    /// What the paused thread wants.
    pub fn request(&self) -> Option<Request> {
        self.stub(self.memory.load(STUB) as Offset).map(|stub| stub.request)
    }

    /// Gives the paused thread the code that `edge` leads to, and returns where it should resume.
    pub fn extend(&mut self, edge: Edge, program: &mut impl Program) -> Result<Offset, Untranslatable> {
        let stub = self.stub(self.memory.load(STUB) as Offset).ok_or(Untranslatable::Full)?;
        if self.asm.origin > FRAGMENTS_END - HEADROOM
            || self.next_stub() > ROUTINES - HEADROOM
            || self.bars.len() as u32 > MAX_PAGE_BARS - 64
        {
            return Err(Untranslatable::Full);
        }
        self.guesses.clear();
        self.doubt = 0;
        let resume = match edge {
            Edge::Indirect => self.land(self.memory.load(TARGET), program)?,
            Edge::Direct { site, target } => {
                let resume = self.leave_fragment(stub.state, target, program)?;
                self.memory.write(site - 4, &resume.wrapping_sub(site).to_le_bytes());
                resume
            }
            Edge::Stale => {
                let address = self.fragment(stub.state.fragment).0;
                self.retire(address);
                let state = State { spilled: Spilled::NONE, ..stub.state };
                self.leave_fragment(state, address + u64::from(state.done), program)?
            }
        };
        for _ in 0..MAX_GUESSES {
            let Some((guess, doubt)) = self.guesses.pop_front() else { break };
            self.doubt = doubt;
            // If it cannot be translated, the thread will ask when it gets there.
            let _ = self.follow(guess, program);
        }
        self.memory.write(self.asm.origin, &self.asm.bytes);
        self.asm.restart(self.asm.here());
        Ok(resume)
    }

    pub(super) fn guess(&mut self, guess: Guess) {
        if self.doubt <= MAX_DOUBT {
            self.guesses.push_back((guess, self.doubt));
        }
    }

    fn follow(&mut self, guess: Guess, program: &mut impl Program) -> Result<(), Untranslatable> {
        match guess {
            Guess::Direct { site, target } => {
                let home = self.leave_fragment(State::in_transit(Spilled::NONE), target, program)?;
                self.asm.aim(site, home);
            }
            Guess::Return { address } if !self.landings.contains(&address) => drop(self.land(address, program)?),
            Guess::Return { .. } => {}
        }
        Ok(())
    }

    /// Lets indirect branches reach `target`, and returns its home.
    fn land(&mut self, target: u64, program: &mut impl Program) -> Result<Offset, Untranslatable> {
        let destination = self.destination(target, program)?;
        self.landings.insert(target);
        self.emit_landing(target);
        Ok(self.go_to(destination, program))
    }

    /// Returns code that gets from `state` to `target`, logging on the way if that is still to do.
    fn leave_fragment(
        &mut self,
        state: State,
        target: u64,
        program: &mut impl Program,
    ) -> Result<Offset, Untranslatable> {
        let destination = self.destination(target, program)?;
        if state.logged || state.done == 0 {
            return Ok(match destination {
                Destination::Translated(home) => home,
                Destination::New(source) => self.translate(&source, program),
            });
        }
        let start = self.emit_side_exit(state, target, program);
        self.go_to(destination, program);
        Ok(start)
    }

    fn destination(&self, address: u64, program: &mut impl Program) -> Result<Destination, Untranslatable> {
        match self.homes.get(&address) {
            Some(home) if home.current => Ok(Destination::Translated(home.at)),
            _ => Source::read(program, address).map(Destination::New),
        }
    }

    /// Continues the code at `destination`, by falling into it if it has no home yet. Returns its home.
    fn go_to(&mut self, destination: Destination, program: &mut impl Program) -> Offset {
        match destination {
            Destination::Translated(home) => {
                self.asm.jump(home);
                home
            }
            Destination::New(source) => {
                if let Some(home) = self.home(source.address) {
                    self.asm.jump(home);
                }
                self.translate(&source, program)
            }
        }
    }

    /// Emits a fragment and returns its home.
    fn translate(&mut self, source: &Source, program: &mut impl Program) -> Offset {
        let (fragment, start) = (self.fragments.len() as u32, self.originals.len() as u32);
        self.originals.extend_from_slice(source.code());
        self.fragments.push(Fragment { address: source.address, code: start..self.originals.len() as u32 });

        let here = self.asm.here();
        let home = self.homes.entry(source.address).or_insert(Home { at: here, fragment, current: true });
        home.current = true;
        let home = home.at;
        if home != here {
            self.patch_jump(home, here);
        }
        self.emit_fragment(fragment, source, program);
        home
    }

    /// Sends whatever reaches `address` to a stub.
    fn retire(&mut self, address: u64) {
        let home = self.homes.get_mut(&address).expect("every fragment has a home");
        home.current = false;
        let Home { at, fragment, .. } = *home;
        let state = State { fragment, done: 0, pc: Pc::Next, logged: true, spilled: Spilled::NONE };
        let stub = self.add_stub(Request::Code(Edge::Stale), state, Some(address), None);
        self.patch_jump(at, stub);
    }

    fn patch_jump(&mut self, at: Offset, to: Offset) {
        self.aside.restart(at);
        self.aside.jump(to);
        self.memory.write(at, &self.aside.bytes);
    }

    /// Puts a landing for `target` at the head of its chain. Control falls out of it with the program's registers.
    fn emit_landing(&mut self, target: u64) {
        let bucket = LANDINGS + 4 * (crc(0, &target.to_le_bytes()) & 0xffff);
        let next = self.memory.word(bucket).swap(self.asm.here() - STUBS, Relaxed);
        self.mark(State::in_transit(Spilled::RAX_RCX));
        self.asm.load(RCX, Mem::slot(TARGET));
        match i32::try_from(target) {
            Ok(target) => self.asm.lea(RCX, Mem::Based(RCX, 1 - target)),
            Err(_) => {
                self.asm.set(RAX, 1u64.wrapping_sub(target));
                self.asm.add_rax_to_rcx();
            }
        }
        self.asm.jump_unless_rcx_one(STUBS.wrapping_add(next));
        self.asm.restore(RAX);
        self.asm.restore(RCX);
    }

    pub(super) fn home(&self, address: u64) -> Option<Offset> {
        self.homes.get(&address).map(|home| home.at)
    }

    /// The bar of the page that holds `address`, which has just been found executable.
    pub(super) fn open_bar(&mut self, address: u64) -> Offset {
        let next = PAGE_BARS + self.bars.len() as u32;
        let bar = *self.bars.entry(address & !u64::from(PAGE - 1)).or_insert(next);
        self.memory.write(bar, &[0]);
        bar
    }

    pub(super) fn fragment(&self, fragment: u32) -> (u64, &[u8]) {
        let Fragment { address, code } = &self.fragments[fragment as usize];
        (*address, &self.originals[code.start as usize..code.end as usize])
    }

    /// Says that `state` holds from the next instruction on.
    pub(super) fn mark(&mut self, state: State) {
        let at = self.asm.here();
        self.marks.pop_if(|last| last.at == at);
        self.marks.push(Mark { at, state });
    }

    pub(super) fn stub(&self, at: Offset) -> Option<Stub> {
        self.stubs.get((at.wrapping_sub(STUBS) / STUB_BYTES) as usize).copied()
    }

    fn next_stub(&self) -> Offset {
        STUBS + self.stubs.len() as u32 * STUB_BYTES
    }

    /// Adds a stub that is entered in `state`, with the program at `address` or else at the one in `TARGET`.
    pub(super) fn add_stub(
        &mut self,
        request: Request,
        state: State,
        address: Option<u64>,
        resume: Option<Offset>,
    ) -> Offset {
        let at = self.next_stub();
        self.aside.restart(at);
        self.aside.store_word(Mem::slot(STUB), at);
        self.aside.jump(match state.spilled {
            Spilled::NONE => routines().pause,
            Spilled::RCX => routines().pause_without_rcx,
            _ => routines().pause_without_rax_rcx,
        });
        self.aside.bytes.resize(STUB_ADDRESS as usize, 0xcc);
        // A jump to address zero faults just as well at address one.
        self.aside.raw(&address.map_or(0, |address| address.max(1)).to_le_bytes());
        self.aside.raw(&resume.unwrap_or(0).to_le_bytes());
        self.memory.write(at, &self.aside.bytes);
        self.stubs.push(Stub { request, state });
        at
    }
}
