//! One ELF file: its build id, its symbols and its code, helped by its separate debug file where one is installed.
//!
//! Addresses here are those of the file's own headers. [`Elf::address_of`] converts from a file offset, which is what
//! a mapping gives, so a second mapping of the same text needs no special case.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use iced_x86::Mnemonic;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use super::finder::map_regular;
use super::table::{Binding, SymbolTable};
use crate::annotate;
use crate::import::Contents;

const DEBUG_ROOT: &str = "/usr/lib/debug";

/// A part of the file that is loaded at some address.
struct Segment {
    offset: u64,
    address: u64,
    size: u64,
}

pub(super) struct Elf {
    image: Contents,
    debug: Option<Contents>,
    segments: Vec<Segment>,
    pub build_id: Vec<u8>,
    pub symbols: SymbolTable,
    /// The function that each slot of the global offset table leads to, by the slot's address.
    pub imports: FxHashMap<u64, Vec<u8>>,
}

impl Elf {
    /// Reads the file that was found for `path`. `None` means that it is not ELF.
    pub fn parse(image: Contents, path: &Path) -> Option<Self> {
        let file = object::File::parse(&*image).ok()?;
        let build_id = file.build_id().ok().flatten().unwrap_or_default().to_vec();
        let debug = debug_file(&file, &build_id, path);

        // The files that `perf inject` writes have sections alone.
        let text = file.section_by_name(".text").and_then(|text| Some((text.file_range()?, text.address())));
        let loaded = file.segments().map(|segment| (segment.file_range(), segment.address()));
        let segments = loaded.chain(text).map(|((offset, size), address)| Segment { offset, address, size }).collect();

        let mut symbols = SymbolTable::default();
        add_symbols(&file, &mut symbols);
        if let Some(debug) = debug.as_ref().and_then(|debug| object::File::parse(&**debug).ok()) {
            add_symbols(&debug, &mut symbols);
        }
        let imports = imports(&file);
        add_linkage_stubs(&file, &imports, &mut symbols);
        image.release(image.len());
        Some(Self { image, debug, segments, build_id, symbols: symbols.finish(), imports })
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let segment = self.segments.iter().find(|segment| offset.wrapping_sub(segment.offset) < segment.size)?;
        segment.address.checked_add(offset.wrapping_sub(segment.offset))
    }

    pub fn bytes(&self, range: Range<u64>) -> Option<&[u8]> {
        let segment = self.segments.iter().find(|segment| range.start.wrapping_sub(segment.address) < segment.size)?;
        let offset = segment.offset.checked_add(range.start.wrapping_sub(segment.address))?;
        self.image.get(offset as usize..)?.get(..(range.end - range.start) as usize)
    }

    /// The file that has the debug information, if any has.
    pub fn debug_image(&self) -> &[u8] {
        self.debug.as_ref().unwrap_or(&self.image)
    }
}

/// The path under a `.build-id` folder that belongs to a build id.
pub(super) fn build_id_path(root: &Path, build_id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(root.join(format!(".build-id/{first:02x}/{rest}")))
}

/// Looks where GDB does, and accepts only a file with the same build id.
fn debug_file(file: &object::File, build_id: &[u8], path: &Path) -> Option<Contents> {
    let mut places = vec![build_id_path(Path::new(DEBUG_ROOT), build_id)?.with_extension("debug")];
    if let (Ok(Some((link, _))), Some(folder)) = (file.gnu_debuglink(), path.parent()) {
        let mirror = Path::new(DEBUG_ROOT).join(folder.strip_prefix("/").unwrap_or(folder));
        places.extend([folder.into(), folder.join(".debug"), mirror].map(|place| place.join(OsStr::from_bytes(link))));
    }
    let matches =
        |debug: &Contents| object::File::parse(&**debug).and_then(|file| file.build_id()) == Ok(Some(build_id));
    places.iter().filter(|place| *place != path).filter_map(|place| map_regular(place).ok()).find(matches)
}

fn add_symbols(file: &object::File, table: &mut SymbolTable) {
    // A debug file's sections hold no bytes, so they are told by their flags and not by their kind.
    let is_code = |section: &object::Section| matches!(section.flags(), object::SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_EXECINSTR));
    let ends: FxHashMap<_, _> = (file.sections().filter(is_code))
        .map(|section| (section.index(), section.address().saturating_add(section.size())))
        .collect();
    // The full table has all that the dynamic one has.
    let symbols = if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    for symbol in symbols {
        let Some(&section_end) = symbol.section_index().and_then(|section| ends.get(&section)) else { continue };
        let (name, start, sized) = (symbol.name_bytes().unwrap_or_default(), symbol.address(), symbol.size() > 0);
        // Arm marks where code and data start with labels such as `$x`.
        if name.is_empty() || (!sized && name[0] == b'$') {
            continue;
        }
        let binding = match (symbol.is_weak(), symbol.is_global()) {
            (true, _) => Binding::Weak,
            (_, true) => Binding::Global,
            _ => Binding::Local,
        };
        table.add(start..if sized { start.saturating_add(symbol.size()) } else { section_end }, sized, binding, name);
    }
}

fn imports(file: &object::File) -> FxHashMap<u64, Vec<u8>> {
    let Some((relocations, symbols)) = file.dynamic_relocations().zip(file.dynamic_symbol_table()) else {
        return FxHashMap::default();
    };
    let import = |(slot, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        Some((slot, symbols.symbol_by_index(index).ok()?.name_bytes().ok()?.to_vec()))
    };
    // Absolute relocations fill tables of data, such as vtables, and there are very many.
    relocations
        .filter(|(_, relocation)| relocation.kind() != object::RelocationKind::Absolute)
        .filter_map(import)
        .collect()
}

/// Names each stub of the procedure linkage table after the slot that it jumps through.
fn add_linkage_stubs(file: &object::File, imports: &FxHashMap<u64, Vec<u8>>, table: &mut SymbolTable) {
    if file.architecture() != object::Architecture::X86_64 {
        return;
    }
    for section in [".plt", ".plt.sec", ".plt.got"].iter().filter_map(|name| file.section_by_name(name)) {
        let end = section.address().saturating_add(section.size());
        let mut landing_pad = None;
        for instruction in annotate::decode(section.data().unwrap_or_default(), section.address()) {
            let start = landing_pad.take().unwrap_or(instruction.ip());
            if instruction.mnemonic() == Mnemonic::Endbr64 {
                landing_pad = Some(start);
            } else if let Some(slot) = annotate::branch_slot(&instruction) {
                let name = imports.get(&slot).map_or(b"[plt]".to_vec(), |name| [name, &b"@plt"[..]].concat());
                table.add(start..end, false, Binding::Local, &name);
            }
        }
    }
}
