//! What lies behind mappings: ELF files, the kernel, or nothing. Each is opened when an address in it is first met.
//!
//! Invariant: a file gives names only if nothing shows it to differ from the one that ran.

use std::ops::Range;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::elf::{Elf, build_id_path};
use super::finder::{self, map_regular};
use super::names::Names;
use super::table::{SymbolTable, demangle};
use super::{Capture, Finder, Identity, MappedFile, Region, kernel};
use crate::recording::{CodeId, Kind, MappingId, ProcessId};

/// A position in [`Binaries::all`].
pub(super) type BinaryId = usize;

pub(super) enum Image {
    /// No file: only a JIT can name what is here.
    Anonymous,
    Elf(Box<Elf>),
    /// A file of some other kind, such as a code cache or a .NET assembly.
    Foreign,
    Missing(String),
    Rebuilt,
}

pub(super) struct Binary {
    file: MappedFile,
    /// A process that mapped it, through whose root it can be found.
    pid: u32,
    pub opened: Option<(MappingId, Image)>,
}

/// Where a native function of the recording came from.
pub(super) struct Native {
    pub code: CodeId,
    pub binary: BinaryId,
    /// Its addresses in the file.
    pub range: Range<u64>,
}

pub(super) struct Binaries<'a> {
    finder: &'a mut Finder,
    pub all: Vec<Binary>,
    pub natives: Vec<Native>,
    ids: FxHashMap<MappedFile, BinaryId>,
    /// By binary and run-time address. The kernel has no binary.
    code: FxHashMap<(Option<BinaryId>, u64), CodeId>,
    build_ids: FxHashMap<PathBuf, Vec<u8>>,
    kernel: kernel::Recorded,
    modules: Vec<Region>,
    pub kernel_symbols: Option<Result<SymbolTable, &'static str>>,
}

impl<'a> Binaries<'a> {
    pub fn new(finder: &'a mut Finder, capture: &mut Capture) -> Self {
        let kernel = kernel::Recorded::of(capture);
        let mut modules = std::mem::take(&mut capture.kernel_regions);
        modules.retain(|region| !region.file.path.to_string_lossy().starts_with("[kernel."));
        modules.sort_by_key(|region| region.range.start);
        Self {
            finder,
            all: Vec::new(),
            natives: Vec::new(),
            ids: FxHashMap::default(),
            code: FxHashMap::default(),
            build_ids: std::mem::take(&mut capture.build_ids),
            kernel,
            modules,
            kernel_symbols: None,
        }
    }

    pub fn id(&mut self, pid: u32, file: MappedFile) -> BinaryId {
        *self.ids.entry(file).or_insert_with_key(|file| {
            self.all.push(Binary { file: file.clone(), pid, opened: None });
            self.all.len() - 1
        })
    }

    pub fn is_anonymous(&self, id: BinaryId) -> bool {
        self.all[id].file.is_anonymous()
    }

    /// The recording's row for a binary, and whether unnamed code in it is native or of unknown make.
    pub fn open(&mut self, id: BinaryId, names: &mut Names) -> (MappingId, Kind) {
        let binary = &mut self.all[id];
        let (mapping, image) = binary.opened.get_or_insert_with(|| {
            let file = &binary.file;
            let expected = match &file.identity {
                Identity::BuildId(id) => Some(id),
                _ => self.build_ids.get(&file.path),
            };
            let expected = expected.map_or(&[][..], Vec::as_slice);
            let image = load(file, binary.pid, expected, self.finder, &self.kernel);
            let build_id = if let Image::Elf(elf) = &image { &elf.build_id } else { expected };
            let path = file.live_path().to_string_lossy();
            let path = if path.is_empty() || path == "//anon" { "[anonymous]".into() } else { path.into_owned() };
            (names.mapping(path, build_id.to_vec()), image)
        });
        (*mapping, if matches!(image, Image::Anonymous | Image::Foreign) { Kind::Unknown } else { Kind::Native })
    }

    pub fn elf(&self, id: BinaryId) -> Option<&Elf> {
        if let Some((_, Image::Elf(elf))) = &self.all[id].opened { Some(elf) } else { None }
    }

    /// The function at `offset` in an open binary, which `process` has at `address`.
    pub fn function(
        &mut self,
        id: BinaryId,
        offset: u64,
        address: u64,
        process: ProcessId,
        names: &mut Names,
    ) -> Option<CodeId> {
        let Some((mapping, Image::Elf(elf))) = &self.all[id].opened else { return None };
        let in_file = elf.address_of(offset)?;
        let (range, name) = elf.symbols.find(in_file)?;
        let start = address.wrapping_sub(in_file - range.start);
        Some(*self.code.entry((Some(id), start)).or_insert_with(|| {
            let injected = names.recording.mappings[*mapping].name().starts_with("jitted-");
            let kind = if injected { Kind::Jit } else { Kind::Native };
            let code =
                names.code(kind, demangle(name), start..start.wrapping_add(range.end - range.start), Some(*mapping));
            names.recording.code[code].process = Some(process);
            self.natives.push(Native { code, binary: id, range });
            code
        }))
    }

    /// The kernel or module at `address`, and the function there.
    pub fn kernel_function(&mut self, address: u64, names: &mut Names) -> (MappingId, Option<CodeId>) {
        let module = self.modules[..self.modules.partition_point(|module| module.range.start <= address)].last();
        let module = module.filter(|module| module.range.contains(&address));
        let path = module.map_or("[kernel]".into(), |module| module.file.path.display().to_string());
        let mapping = names.mapping(path, Vec::new());
        let symbols = self.kernel_symbols.get_or_insert_with(|| self.kernel.symbols());
        let code = symbols.as_ref().ok().and_then(|symbols| symbols.find(address)).map(|(range, name)| {
            let key = (None, range.start);
            *self.code.entry(key).or_insert_with(|| names.code(Kind::Kernel, demangle(name), range, Some(mapping)))
        });
        (mapping, code)
    }
}

fn load(file: &MappedFile, pid: u32, build_id: &[u8], finder: &mut Finder, kernel: &kernel::Recorded) -> Image {
    if file.is_anonymous() {
        return Image::Anonymous;
    }
    let path = file.live_path();
    // Older perfs pad a short build id with zeros.
    let is_padding = |rest: &[u8]| rest.iter().all(|&byte| byte == 0);
    let is_expected =
        |elf: &Elf| !elf.build_id.is_empty() && build_id.strip_prefix(&*elf.build_id).is_some_and(is_padding);
    let found = if path == "[vdso]" {
        let ours = finder::vdso().filter(|_| kernel.is_running());
        ours.map(|contents| (contents, Some(true))).ok_or("it is part of another kernel".into())
    } else {
        finder.binary(pid, file).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => "there is no such file".into(),
            _ => error.to_string(),
        })
    };
    let failure = match found.map(|(contents, is_same)| (Elf::parse(contents, path), is_same)) {
        Ok((Some(elf), _)) if is_expected(&elf) => return Image::Elf(Box::new(elf)),
        Ok(_) if !is_padding(build_id) => Image::Rebuilt,
        Ok((None, _)) => Image::Foreign,
        Ok((_, None | Some(false))) if kernel.is_foreign() => {
            Image::Missing("it ran on another system, and no build id shows this to be the same file".into())
        }
        Ok((_, Some(false))) => Image::Rebuilt,
        Ok((Some(elf), _)) => return Image::Elf(Box::new(elf)),
        Err(reason) => Image::Missing(reason),
    };
    // `perf record` keeps a copy of each binary that it saw.
    let cached = std::env::home_dir().and_then(|home| build_id_path(&home.join(".debug"), build_id));
    let copy = cached.and_then(|folder| ["elf", "vdso"].iter().find_map(|name| map_regular(&folder.join(name)).ok()));
    copy.and_then(|copy| Elf::parse(copy, path)).filter(is_expected).map_or(failure, |elf| Image::Elf(Box::new(elf)))
}
