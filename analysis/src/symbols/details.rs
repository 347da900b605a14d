//! Copies into the recording what annotation needs: code bytes, line tables, inlined frames and the names of targets.
//!
//! Bytes are kept for code in which a sample or a traced block fell, and for all the code of a dump read alone.

use std::borrow::Cow;

use gimli::{EndianSlice, RunTimeEndian};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::binaries::Native;
use super::elf::Elf;
use super::names::Names;
use super::table::demangle;
use super::world::World;
use crate::annotate;
use crate::recording::{CodeId, FrameId, Id, Label, Line, Source, SourceFrame};

/// A longer "function" is a table or a whole section under one label.
const LONGEST_NATIVE: u64 = 4 << 20;

type Dwarf<'a> = addr2line::Context<EndianSlice<'a, RunTimeEndian>>;

/// How each version of a function appears in the recording.
struct Uses {
    ran: Vec<bool>,
    /// Those on a stack.
    frames: Vec<Vec<FrameId>>,
}

pub(super) fn add(world: &mut World) {
    let recording = &world.names.recording;
    let versions = recording.code.len();
    let mut uses =
        Uses { ran: vec![recording.source == Source::Jitdump; versions], frames: vec![Vec::new(); versions] };
    let leaves = recording.samples.iter().map(|sample| recording.stacks[sample.stack].frame);
    for code in leaves.chain(recording.block_frames.iter().copied()).filter_map(|frame| recording.frames[frame].code) {
        uses.ran[code.index()] = true;
    }
    let mut on_stack = vec![false; recording.frames.len()];
    recording.stacks.iter().for_each(|stack| on_stack[stack.frame.index()] = true);
    let frames = recording.frames.entries().filter(|(id, _)| on_stack[id.index()]);
    for (id, code) in frames.filter_map(|(id, frame)| Some((id, frame.code?))) {
        uses.frames[code.index()].push(id);
    }

    add_jit(world, &uses);
    let binaries = &mut world.binaries;
    binaries.natives.sort_by_key(|native| native.binary);
    for natives in binaries.natives.chunk_by(|a, b| a.binary == b.binary) {
        if let Some(elf) = binaries.elf(natives[0].binary) {
            add_native(elf, natives, &uses, &mut world.names);
        }
    }
    if world.names.recording.machine.is_x86_64() {
        add_labels(world);
    }
}

fn add_jit(world: &mut World, uses: &Uses) {
    let names = &mut world.names;
    let is_used = |code: &CodeId| uses.ran[code.index()] || !uses.frames[code.index()].is_empty();
    for source in &world.jit.sources {
        let entries = world.jit.entries[source.entries.clone()].iter();
        let mut wanted: Vec<_> = entries.filter_map(|entry| Some((entry.load, entry.code.filter(is_used)?))).collect();
        wanted.sort_unstable();
        let mut wanted = wanted.into_iter().peekable();
        let (contents, mut released) = (&source.file.contents, 0);
        for (index, function) in source.loads().enumerate() {
            contents.release_before(function.load.name, &mut released);
            while let Some((_, id)) = wanted.next_if(|&(load, _)| load == index) {
                let mut file = None;
                let lines = function.lines().filter_map(|line| {
                    if file.is_none_or(|(name, _)| name != line.file) {
                        file = Some((line.file, names.file(&String::from_utf8_lossy(line.file))));
                    }
                    file.map(|(_, file)| Line { offset: line.offset, file, line: line.line })
                });
                let lines = tidy(lines.collect());
                let code = &mut names.recording.code[id];
                code.lines = lines;
                for &frame in &uses.frames[id.index()] {
                    let frame = &mut names.recording.frames[frame];
                    let place = |at: Line| SourceFrame { inlined: None, file: Some(at.file), line: Some(at.line) };
                    frame.source = code.line_at(frame.address).map(place).into_iter().collect();
                }
                // .NET announces some stubs before it has written them.
                let bytes = function.load.code;
                if uses.ran[id.index()] && bytes.len() as u64 == code.size && bytes.iter().any(|&byte| byte != 0) {
                    code.bytes = bytes.to_vec();
                } else {
                    code.lines = Vec::new();
                }
            }
        }
        contents.release(usize::MAX);
    }
}

/// Sorts a line table, and drops entries that repeat the line before.
fn tidy(mut lines: Vec<Line>) -> Vec<Line> {
    lines.sort_by_key(|line| line.offset);
    lines.dedup_by_key(|line| (line.file, line.line));
    lines.shrink_to_fit();
    lines
}

fn add_native(elf: &Elf, natives: &[Native], uses: &Uses, names: &mut Names) {
    let ran =
        |native: &&Native| uses.ran[native.code.index()] && native.range.end - native.range.start <= LONGEST_NATIVE;
    for native in natives.iter().filter(ran) {
        names.recording.code[native.code].bytes = elf.bytes(native.range.clone()).unwrap_or_default().to_vec();
    }

    let Ok(file) = object::File::parse(elf.debug_image()) else { return };
    let load = |section: gimli::SectionId| {
        use gimli::SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro};
        // These are large, often compressed, and say nothing about lines.
        let is_needed = !matches!(section, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro);
        let section = file.section_by_name(section.name()).filter(|_| is_needed);
        section.map_or(Ok(Cow::default()), |section| section.uncompressed_data())
    };
    let Ok(sections) = gimli::DwarfSections::load(load) else { return };
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let Ok(dwarf) = Dwarf::from_dwarf(sections.borrow(|section| EndianSlice::new(section, endian))) else { return };

    for native in natives.iter().filter(ran) {
        let rows = dwarf.find_location_range(native.range.start, native.range.end).into_iter().flatten();
        let lines = rows.map(|(address, _, place)| Line {
            offset: address.saturating_sub(native.range.start) as u32,
            file: names.file(place.file.unwrap_or_default()),
            line: place.line.unwrap_or(0),
        });
        let lines = tidy(lines.collect());
        names.recording.code[native.code].lines = lines;
    }
    for native in natives {
        let start = names.recording.code[native.code].start;
        for &frame in &uses.frames[native.code.index()] {
            let address = native.range.start + names.recording.frames[frame].address.wrapping_sub(start);
            names.recording.frames[frame].source = source_frames(&dwarf, address, names).unwrap_or_default();
        }
    }
}

fn source_frames(dwarf: &Dwarf, address: u64, names: &mut Names) -> Option<Vec<SourceFrame>> {
    let mut found = dwarf.find_frames(address).skip_all_loads().ok()?;
    let mut frames = Vec::new();
    while let Some(frame) = found.next().ok()? {
        let place = frame.location.as_ref();
        frames.push(SourceFrame {
            inlined: Some(frame.function.map_or("[inlined]".into(), |function| demangle(function.name.slice()))),
            file: place.and_then(|place| place.file).map(|file| names.file(file)),
            line: place.and_then(|place| place.line),
        });
    }
    frames.last_mut()?.inlined = None;
    Some(frames)
}

fn add_labels(world: &mut World) {
    let natives: FxHashMap<_, _> = world.binaries.natives.iter().map(|native| (native.code, native)).collect();
    let mut demangled = FxHashMap::<&[u8], String>::default();
    let mut all = Vec::new();
    for (id, code) in world.names.recording.code.entries().filter(|(_, code)| !code.bytes.is_empty()) {
        let Some(process) = code.process else { continue };
        let import = |slot: u64| {
            let native = natives.get(&id)?;
            let in_file = slot.wrapping_sub(code.start).wrapping_add(native.range.start);
            world.binaries.elf(native.binary)?.imports.get(&in_file).map(Vec::as_slice)
        };
        let mut targets: Vec<_> = annotate::decode(&code.bytes, code.start)
            .filter_map(|at| annotate::branch_target(&at).or_else(|| annotate::branch_slot(&at)))
            .filter(|target| !code.range().contains(target))
            .collect();
        targets.sort_unstable();
        targets.dedup();
        let labels = targets.into_iter().filter_map(|address| {
            let name = match world.jit_name_at(process, address, code.replaced) {
                Some(name) => String::from_utf8_lossy(name).into_owned(),
                None => {
                    let name = import(address).or_else(|| world.native_name_at(process, address))?;
                    demangled.entry(name).or_insert_with(|| demangle(name)).clone()
                }
            };
            Some(Label { address, name })
        });
        all.push((id, labels.collect()));
    }
    for (id, labels) in all {
        world.names.recording.code[id].labels = labels;
    }
}
