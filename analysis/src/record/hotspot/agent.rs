//! A JVMTI agent that writes a jitdump of HotSpot's code. `build.rs` compiles this file alone into a shared library.
//!
//! HotSpot's own map lists only the code that is alive at exit, and has neither times nor bytes. The agent runs
//! inside the user's program, so it never fails: whatever it cannot do, it leaves out.
//!
//! Sources: the JVM Tool Interface specification, and `jvmti.h`, for the numbers of functions, events and
//! capabilities; HotSpot's `vmStructs.hpp` for the table that gives a method's tier.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

unsafe extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn mmap(address: *mut c_void, size: usize, protection: c_int, flags: c_int, fd: c_int, offset: i64) -> *mut c_void;
}

/// A JNI or JVMTI interface: a pointer to a pointer to a table of functions.
type Interface = *const *const *const c_void;
type Handle = *mut c_void;

/// Calls the function with this number, counted from 1, and says whether it succeeded.
macro_rules! call {
    ($interface:expr, $number:expr $(, $argument:expr => $type:ty)*) => {{
        let entry = (*$interface).add($number - 1).cast::<unsafe extern "C" fn(Interface $(, $type)*) -> c_int>();
        (*entry)($interface $(, $argument)*) == 0
    }};
}

const GET_ENV: usize = 7;
const SET_EVENT_NOTIFICATION_MODE: usize = 2;
const DEALLOCATE: usize = 47;
const GET_CLASS_SIGNATURE: usize = 48;
const GET_SOURCE_FILE_NAME: usize = 50;
const GET_METHOD_NAME: usize = 64;
const GET_METHOD_DECLARING_CLASS: usize = 65;
const GET_LINE_NUMBER_TABLE: usize = 70;
const SET_EVENT_CALLBACKS: usize = 122;
const ADD_CAPABILITIES: usize = 142;

const JVMTI_VERSION_1: c_int = 0x3001_0000;
const FIRST_EVENT: usize = 50;
const COMPILED_METHOD_LOAD: usize = 68;
const DYNAMIC_CODE_GENERATED: usize = 70;
/// Source file names, line numbers, and the events for compiled methods.
const CAPABILITIES: [u32; 4] = [1 << 11 | 1 << 12 | 1 << 27, 0, 0, 0];

/// From `address` on, the code stands for the bytecode at `location`.
#[repr(C)]
struct AddressLocation {
    address: u64,
    location: i64,
}

/// From `location` on, the bytecode stands for `line`.
#[repr(C)]
struct LocationLine {
    location: i64,
    line: u32,
}

static DUMP: Mutex<Option<Dump>> = Mutex::new(None);

/// The entry point for `-agentpath`.
///
/// # Safety
///
/// `vm` is the JVM that is starting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnLoad(vm: Interface, _options: *const c_char, _reserved: Handle) -> c_int {
    // Loaded a second time, the agent is already at work.
    let Some(mut dump) = DUMP.lock().ok().filter(|dump| dump.is_none()) else { return 0 };
    *dump = Dump::create();
    drop(dump);

    let mut callbacks = [null::<c_void>(); DYNAMIC_CODE_GENERATED + 1 - FIRST_EVENT];
    callbacks[COMPILED_METHOD_LOAD - FIRST_EVENT] = on_method as *const c_void;
    callbacks[DYNAMIC_CODE_GENERATED - FIRST_EVENT] = on_stub as *const c_void;
    let mut jvmti: Interface = null();
    // SAFETY: each call has the arguments that the specification gives for that function.
    unsafe {
        let ready = call!(vm, GET_ENV, &raw mut jvmti => *mut Interface, JVMTI_VERSION_1 => c_int)
            && call!(jvmti, ADD_CAPABILITIES, &CAPABILITIES => *const [u32; 4])
            && call!(jvmti, SET_EVENT_CALLBACKS, callbacks.as_ptr() => *const *const c_void, size_of_val(&callbacks) as c_int => c_int);
        for event in [COMPILED_METHOD_LOAD, DYNAMIC_CODE_GENERATED] {
            _ = ready
                && call!(jvmti, SET_EVENT_NOTIFICATION_MODE, 1 => c_int, event as c_int => c_int, null_mut() => Handle);
        }
    }
    0
}

unsafe extern "C" fn on_stub(_jvmti: Interface, name: *const c_char, code: *const u8, size: c_int) {
    // SAFETY: the JVM passes a C string and the stub's code.
    let (name, code) = unsafe { (CStr::from_ptr(name).to_string_lossy(), slice(code, size)) };
    let prefix = if name == "Interpreter" { "" } else { "stub: " };
    announce(&format!("{prefix}{name}"), code, "", &[]);
}

unsafe extern "C" fn on_method(
    jvmti: Interface,
    method: Handle,
    size: c_int,
    code: *const u8,
    count: c_int,
    places: *const AddressLocation,
) {
    let (mut class, mut table, mut rows) = (null_mut(), null_mut::<LocationLine>(), 0);
    let [mut name, mut descriptor, mut owner, mut file] = [null_mut::<c_char>(); 4];
    type Text = *mut *mut c_char;
    // SAFETY: the JVM keeps the method, its code and `places` alive during the event. Each call has the arguments that
    // the specification gives, and leaves its results null if it fails. What the JVM allocates is freed once.
    unsafe {
        _ = call!(jvmti, GET_METHOD_NAME, method => Handle, &raw mut name => Text, &raw mut descriptor => Text, null_mut() => Text);
        _ = call!(jvmti, GET_METHOD_DECLARING_CLASS, method => Handle, &raw mut class => *mut Handle)
            && call!(jvmti, GET_CLASS_SIGNATURE, class => Handle, &raw mut owner => Text, null_mut() => Text)
            && call!(jvmti, GET_SOURCE_FILE_NAME, class => Handle, &raw mut file => Text)
            && call!(jvmti, GET_LINE_NUMBER_TABLE, method => Handle, &raw mut rows => *mut c_int, &raw mut table => *mut *mut LocationLine);

        let text = |text: *mut c_char| if text.is_null() { "".into() } else { CStr::from_ptr(text).to_string_lossy() };
        let line_of = |place: &AddressLocation| {
            let row =
                slice(table, rows).iter().filter(|row| row.location <= place.location).max_by_key(|row| row.location);
            Some((place.address, row?.line))
        };
        let lines: Vec<_> = slice(places, count).iter().filter_map(line_of).collect();
        let code = slice(code, size);
        let tier = match compilation_level(code) {
            Some(0) => " [native wrapper]",
            Some(1..=3) => " [C1]",
            Some(4) => " [C2]",
            _ => "",
        };
        announce(&(method_name(&text(owner), &text(name), &text(descriptor)) + tier), code, &text(file), &lines);

        for allocation in [name, descriptor, owner, file, table.cast()] {
            _ = call!(jvmti, DEALLOCATE, allocation => *mut c_char);
        }
    }
}

/// # Safety
///
/// `start` is null, or points to `length` items that outlive the result.
unsafe fn slice<'a, T>(start: *const T, length: c_int) -> &'a [T] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length.max(0) as usize) } }
}

/// Such as `java.util.List.of(Object[], int)`, from the descriptors of the class and the method.
fn method_name(class: &str, name: &str, descriptor: &str) -> String {
    let mut rest = descriptor.trim_start_matches('(').split(')').next().unwrap_or_default();
    let mut parameters = Vec::new();
    while !rest.is_empty() {
        let element = rest.trim_start_matches('[');
        let dimensions = "[]".repeat(rest.len() - element.len());
        let end = if element.starts_with('L') { element.find(';') } else { Some(0) };
        let Some((kind, after)) = end.and_then(|end| element.split_at_checked(end + 1)) else { break };
        let kind = match kind {
            "B" => "byte",
            "C" => "char",
            "D" => "double",
            "F" => "float",
            "I" => "int",
            "J" => "long",
            "S" => "short",
            "Z" => "boolean",
            class => class.get(1..class.len() - 1).and_then(|class| class.rsplit('/').next()).unwrap_or("?"),
        };
        parameters.push(format!("{kind}{dimensions}"));
        rest = after;
    }
    let class = class.strip_prefix('L').unwrap_or(class).trim_end_matches(';').replace('/', ".");
    format!("{class}.{name}({})", parameters.join(", "))
}

/// Where HotSpot keeps three fields of a compiled method's header.
struct HeaderLayout {
    /// Up to JDK 22 the header has the address of the code, and from then on its offset.
    code: Result<usize, usize>,
    name: usize,
    level: usize,
    /// Reading through this file cannot crash, whatever the address.
    memory: File,
}

impl HeaderLayout {
    fn find() -> Option<Self> {
        const LAZY_IF_LOADED: c_int = 1 | 4;
        // SAFETY: the symbols are HotSpot's exported description of its structures: a pointer to a table that ends
        // with a null type name, and 64-bit offsets and a stride by which to read it.
        let field = |wanted_type: &CStr, wanted_field: &CStr| unsafe {
            let jvm = dlopen(c"libjvm.so".as_ptr(), LAZY_IF_LOADED);
            let word = |name: &CStr| dlsym(jvm, name.as_ptr()).cast::<usize>().as_ref().copied();
            let mut row = word(c"gHotSpotVMStructs").filter(|&table| table != 0)?;
            let stride = word(c"gHotSpotVMStructEntryArrayStride")?;
            let type_name = word(c"gHotSpotVMStructEntryTypeNameOffset")?;
            let field_name = word(c"gHotSpotVMStructEntryFieldNameOffset")?;
            let text = |cell: usize| (*(cell as *const *const c_char)).as_ref().map(|text| CStr::from_ptr(text));
            while text(row + type_name)? != wanted_type || text(row + field_name)? != wanted_field {
                row += stride;
            }
            Some(*((row + word(c"gHotSpotVMStructEntryOffsetOffset")?) as *const usize))
        };
        Some(Self {
            code: field(c"CodeBlob", c"_code_begin")
                .map(Ok)
                .or_else(|| field(c"CodeBlob", c"_code_offset").map(Err))?,
            name: field(c"CodeBlob", c"_name")?,
            level: field(c"nmethod", c"_comp_level")?,
            memory: File::open("/proc/self/mem").ok()?,
        })
    }

    /// The level, if `before`, which ends where `code` starts, begins with the header of that code.
    fn level(&self, before: &[u8], code: &[u8]) -> Option<u8> {
        let pointer = |at: usize| Some(u64::from_ne_bytes(*before.get(at..)?.first_chunk()?));
        let points_to_code = match self.code {
            Ok(address) => pointer(address)? == code.as_ptr() as u64,
            Err(offset) => u32::from_ne_bytes(*before.get(offset..)?.first_chunk()?) as usize == before.len(),
        };
        // Other fields point to the code too, so the kind of the header must be right as well.
        let mut kind = [0; 7];
        self.memory.read_exact_at(&mut kind, pointer(self.name).filter(|_| points_to_code)?).ok()?;
        matches!(&kind, b"nmethod" | b"native ").then_some(*before.get(self.level)?)
    }
}

/// The tier that compiled some code, which JVMTI does not tell. Its header lies a little way before it.
fn compilation_level(code: &[u8]) -> Option<u8> {
    static LAYOUT: OnceLock<Option<HeaderLayout>> = OnceLock::new();
    let layout = LAYOUT.get_or_init(HeaderLayout::find).as_ref()?;
    let start = code.as_ptr() as usize;
    // Whole pages, so that the first method of a heap is found without reading before the heap.
    [0, 1, 2, 4, 16].into_iter().find_map(|pages| {
        let length = start % 4096 + pages * 4096;
        let mut before = vec![0; length];
        layout.memory.read_exact_at(&mut before, start.checked_sub(length)? as u64).ok()?;
        (0..before.len()).step_by(8).rev().find_map(|at| layout.level(&before[at..], code))
    })
}

/// The open jitdump. The agent cannot use the `jitscope-dump` crate, since it is built without Cargo.
struct Dump {
    file: File,
    loads: u64,
}

impl Dump {
    fn create() -> Option<Self> {
        const READ_AND_EXECUTE: c_int = 1 | 4;
        const PRIVATE: c_int = 2;
        let pid = std::process::id();
        let path = format!("/tmp/jit-{pid}.dump");
        _ = fs::remove_file(&path);
        let mut file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path).ok()?;
        let words = [0x4A69_5444, 1, 40, 62, 0, pid].map(u32::to_ne_bytes);
        file.write_all(&[words.as_flattened(), &now().to_ne_bytes(), &[0; 8]].concat()).ok()?;
        // SAFETY: a new private mapping, never touched. It is how profilers learn of the file.
        unsafe { mmap(null_mut(), 1, READ_AND_EXECUTE, PRIVATE, file.as_raw_fd(), 0) };
        Some(Self { file, loads: 0 })
    }
}

/// Appends a load, after its line table if it has one.
fn announce(name: &str, code: &[u8], file: &str, lines: &[(u64, u32)]) {
    const LOAD: u32 = 0;
    const DEBUG_INFO: u32 = 2;
    let Ok(mut dump) = DUMP.lock() else { return };
    let Some(dump) = dump.as_mut() else { return };
    let (time, address) = (now(), code.as_ptr() as u64);
    let mut records = Vec::new();
    let mut record = |id: u32, parts: &[&[u8]]| {
        let size = 16 + parts.iter().map(|part| part.len() as u32).sum::<u32>();
        records
            .extend([[id, size].map(u32::to_ne_bytes).as_flattened(), &time.to_ne_bytes(), &parts.concat()].concat());
    };
    if let Some(&(_, first)) = lines.first() {
        // The prologue goes with the first line.
        let entry = |(address, line): (u64, u32)| {
            [&address.to_ne_bytes()[..], &line.to_ne_bytes(), &[0; 4], file.as_bytes(), &[0]].concat()
        };
        let entries: Vec<u8> = std::iter::once((address, first)).chain(lines.iter().copied()).flat_map(entry).collect();
        record(DEBUG_INFO, &[[address, lines.len() as u64 + 1].map(u64::to_ne_bytes).as_flattened(), &entries]);
    }
    dump.loads += 1;
    let task = [std::process::id(); 2].map(u32::to_ne_bytes);
    let place = [address, address, code.len() as u64, dump.loads].map(u64::to_ne_bytes);
    record(LOAD, &[task.as_flattened(), place.as_flattened(), name.as_bytes(), &[0], code]);
    _ = dump.file.write_all(&records);
}

fn now() -> u64 {
    const MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    // SAFETY: `time` has the layout of a `timespec`.
    unsafe { clock_gettime(MONOTONIC, &mut time) };
    (time[0] * 1_000_000_000 + time[1]) as u64
}

#[cfg(test)]
mod tests {
    #[test]
    fn methods_are_named_as_in_java() {
        let name = super::method_name("Ljava/util/Map$Entry;", "of", "([[ILjava/lang/String;J[LTop;)V");
        assert_eq!(name, "java.util.Map$Entry.of(int[][], String, long, Top[])");
    }
}
