//! Adds functions, mappings and source files to a recording, each once.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Recording;
use crate::recording::{Code, CodeId, FileId, Function, FunctionId, Kind, Mapping, MappingId, Tier};

#[derive(Default)]
pub(super) struct Names {
    pub recording: Recording,
    functions: FxHashMap<(Kind, String), FunctionId>,
    files: FxHashMap<String, FileId>,
    mappings: FxHashMap<(String, Vec<u8>), MappingId>,
    stand_ins: FxHashMap<(Kind, Option<MappingId>), FunctionId>,
}

impl Names {
    pub fn new(recording: Recording) -> Self {
        Self { recording, ..Self::default() }
    }

    fn function(&mut self, kind: Kind, name: String) -> FunctionId {
        let new = |(_, name): &(Kind, String)| self.recording.functions.push(Function { name: name.clone(), kind });
        *self.functions.entry((kind, name)).or_insert_with_key(new)
    }

    /// The function that stands in for the unnamed code of a mapping.
    pub fn stand_in(&mut self, kind: Kind, mapping: Option<MappingId>) -> FunctionId {
        if let Some(&function) = self.stand_ins.get(&(kind, mapping)) {
            return function;
        }
        let name = match mapping.map(|mapping| self.recording.mappings[mapping].name().trim_matches(['[', ']'])) {
            None => "[unnamed]".into(),
            Some("anonymous") => "[unnamed generated code]".into(),
            Some(place) => format!("[unnamed in {place}]"),
        };
        let function = self.function(kind, name);
        self.stand_ins.insert((kind, mapping), function);
        function
    }

    /// Adds a version of the function `name`, with nothing known but its place.
    pub fn code(&mut self, kind: Kind, mut name: String, range: Range<u64>, mapping: Option<MappingId>) -> CodeId {
        let tier = if kind == Kind::Jit { super::tier::take(&mut name) } else { Tier::Unknown };
        let function = self.function(kind, name);
        self.recording.code.push(Code {
            function,
            tier,
            process: None,
            mapping,
            start: range.start,
            size: range.end.wrapping_sub(range.start),
            loaded: None,
            replaced: None,
            bytes: Vec::new(),
            lines: Vec::new(),
            labels: Vec::new(),
        })
    }

    pub fn mapping(&mut self, path: String, build_id: Vec<u8>) -> MappingId {
        let new = |(path, build_id): &(String, Vec<u8>)| {
            self.recording.mappings.push(Mapping { path: path.clone(), build_id: build_id.clone() })
        };
        *self.mappings.entry((path, build_id)).or_insert_with_key(new)
    }

    pub fn file(&mut self, name: &str) -> FileId {
        self.files.get(name).copied().unwrap_or_else(|| {
            let file = self.recording.files.push(name.into());
            self.files.insert(name.into(), file);
            file
        })
    }
}
