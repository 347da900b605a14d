//! Builds small perf.data files and their side files.

use std::fs;
use std::path::{Path, PathBuf};

use jitscope_dump::Code;
use jitscope_dump::jitdump::Encoder;
use tempfile::TempDir;

use crate::Recording;
use crate::import::perf::sample_field as field;
use crate::import::{Options, open};

/// Above any pid that Linux gives out, so that no real process or file has it.
pub const PID: u32 = 5_000_000;
pub const SECOND: u64 = 1_000_000_000;
/// Where [`Run::started`] maps anonymous executable memory.
pub const HEAP: u64 = 0x7000_0000;
const USER: u16 = 2;
const CONTEXT_USER: u64 = -512i64 as u64;

/// A perf.data file in the making, in a folder of its own.
pub struct Run {
    pub folder: TempDir,
    pub records: Vec<u8>,
    /// The pid and the time of the records that are added next.
    pub pid: u32,
    pub time: u64,
    pub monotonic: bool,
    pub inherited: bool,
    pub big_endian: bool,
    pub sample_type: u64,
    pub read_format: u64,
    /// Each has its position plus one as its id.
    pub events: u64,
}

impl Run {
    pub fn empty() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            records: Vec::new(),
            pid: PID,
            time: 10 * SECOND,
            monotonic: true,
            inherited: false,
            big_endian: false,
            sample_type: field::IP | field::TID | field::TIME | field::CALLCHAIN,
            read_format: 0,
            events: 1,
        }
    }

    /// A process that has started, ten seconds into the clock, and has memory for code at [`HEAP`].
    pub fn started() -> Self {
        let mut run = Self::empty();
        run.exec("vm").map(HEAP, 0x10000, 0, "//anon");
        run
    }

    /// The same with a dump, which the process has pointed to.
    pub fn with_dump(dump: &[u8]) -> Self {
        let mut run = Self::started();
        let path = run.write(&format!("jit-{PID}.dump"), dump);
        run.map(0x1000, 0x1000, 0, path.to_str().unwrap());
        run
    }

    pub fn with_map(map: &str) -> Self {
        let run = Self::started();
        run.write(&format!("perf-{PID}.map"), map.as_bytes());
        run
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn at(&mut self, seconds: u64) -> &mut Self {
        self.time = seconds * SECOND;
        self
    }

    /// Fields of the given sizes in bytes.
    pub fn fields(&self, fields: &[(usize, u64)]) -> Vec<u8> {
        let encode = |&(size, value): &(usize, u64)| match self.big_endian {
            true => value.to_be_bytes()[8 - size..].to_vec(),
            false => value.to_le_bytes()[..size].to_vec(),
        };
        fields.iter().flat_map(encode).collect()
    }

    pub fn words(&self, words: &[u64]) -> Vec<u8> {
        self.fields(&words.iter().map(|&word| (8, word)).collect::<Vec<_>>())
    }

    fn task(&self) -> Vec<u8> {
        self.fields(&[(4, self.pid.into()), (4, self.pid.into())])
    }

    pub fn record(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut Self {
        let header = self.fields(&[(4, kind.into()), (2, misc.into()), (2, 8 + body.len() as u64)]);
        self.records.extend([&header, body].concat());
        self
    }

    /// A record other than a sample, which ends with its time.
    fn side_record(&mut self, kind: u32, misc: u16, mut body: Vec<u8>) -> &mut Self {
        body.resize(body.len().next_multiple_of(8), 0);
        self.record(kind, misc, &[body, self.task(), self.words(&[self.time])].concat())
    }

    pub fn exec(&mut self, name: &str) -> &mut Self {
        self.side_record(3, USER | 1 << 13, [&self.task(), name.as_bytes(), &[0]].concat())
    }

    /// Forks, and goes on as the child.
    pub fn fork(&mut self, child: u32) -> &mut Self {
        let (parent, child) = (u64::from(std::mem::replace(&mut self.pid, child)), u64::from(child));
        self.side_record(7, USER, self.fields(&[(4, child), (4, parent), (4, child), (4, parent), (8, self.time)]))
    }

    pub fn map(&mut self, start: u64, size: u64, offset: u64, path: &str) -> &mut Self {
        self.side_record(1, USER, [&self.task(), &self.words(&[start, size, offset]), path.as_bytes(), &[0]].concat())
    }

    pub fn name_event(&mut self, id: u64, name: &str) -> &mut Self {
        self.record(78, 0, &[&self.words(&[2, id]), name.as_bytes(), &[0]].concat())
    }

    /// Says that the file at `path` had this build id.
    pub fn build_id(&mut self, path: &Path, id: [u8; 20]) -> &mut Self {
        self.record(67, USER, &[&[0; 4], &id[..], &[0; 4], path.as_os_str().as_encoded_bytes(), &[0]].concat())
    }

    /// A sample, given its address and then its return addresses.
    pub fn stack(&mut self, chain: &[u64]) -> &mut Self {
        self.sample_with(chain[0], &[&[chain.len() as u64 + 1, CONTEXT_USER], chain].concat())
    }

    pub fn sample(&mut self, address: u64) -> &mut Self {
        self.stack(&[address])
    }

    /// A sample with these words after its time.
    pub fn sample_with(&mut self, address: u64, rest: &[u64]) -> &mut Self {
        self.record(
            9,
            USER,
            &[self.words(&[address]), self.task(), self.words(&[self.time]), self.words(rest)].concat(),
        )
    }

    fn attribute(&self) -> Vec<u8> {
        let flags: u64 = u64::from(self.inherited) << 1 | 1 << 18 | u64::from(self.monotonic) << 25;
        let flags = if self.big_endian { flags.reverse_bits() } else { flags };
        let start = [(4, 1), (4, 96), (8, 0), (8, 1000), (8, self.sample_type), (8, self.read_format), (8, flags)];
        // The registers are rbp, rsp and rip.
        [self.fields(&start), self.words(&[0, 0, 0, 0, 0b111 << 6]), self.fields(&[(4, 0), (4, 1)])].concat()
    }

    fn magic(&self) -> Vec<u8> {
        self.words(&[u64::from_le_bytes(*b"PERFILE2")])
    }

    /// In the form that `perf record -o FILE` writes. The records come last.
    pub fn file(&self) -> Vec<u8> {
        let (ids, entries) = (104, 104 + 8 * self.events);
        let (data, size) = (entries + 112 * self.events, self.records.len() as u64);
        let mut file =
            [self.magic(), self.words(&[104, 112, entries, data - entries, data, size, 0, 0, 0, 0, 0, 0])].concat();
        file.extend((1..=self.events).flat_map(|id| self.words(&[id])));
        file.extend((0..self.events).flat_map(|event| [self.attribute(), self.words(&[ids + 8 * event, 8])].concat()));
        [file, self.records.clone()].concat()
    }

    /// In the form that `perf record -o -` writes.
    pub fn pipe(&self) -> Vec<u8> {
        let attribute = [self.fields(&[(4, 64), (2, 0), (2, 104)]), self.attribute()].concat();
        [self.magic(), self.words(&[16]), attribute, self.records.clone()].concat()
    }

    pub fn open(&self) -> Recording {
        self.open_with(&Options::default())
    }

    pub fn open_with(&self, options: &Options) -> Recording {
        let recording = open(&self.write("perf.data", &self.file()), options).unwrap();
        recording.check().unwrap();
        recording
    }
}

/// A dump of sixteen-byte functions, each given by its second, its offset in [`HEAP`] and its name.
pub fn dump(loads: &[(u64, u64, &str)]) -> Encoder {
    let mut encoder = Encoder::new(PID);
    for &(seconds, offset, name) in loads {
        encoder.load(seconds * SECOND, &Code::new(name, HEAP + offset, &[0x90; 16])).unwrap();
    }
    encoder
}

pub fn open_bytes(bytes: &[u8]) -> crate::Result<Recording> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    open(file.path(), &Options::default())
}

/// Each sample's stack, innermost frame first.
pub fn stacks(recording: &Recording) -> Vec<String> {
    let name = |frame| recording.functions[recording.frames[frame].function].name.as_str();
    recording
        .samples
        .iter()
        .map(|sample| recording.frames_of(sample.stack).map(name).collect::<Vec<_>>().join(" < "))
        .collect()
}

pub fn warnings(recording: &Recording) -> String {
    recording.doubts.iter().map(|doubt| format!("{doubt}\n")).collect()
}
