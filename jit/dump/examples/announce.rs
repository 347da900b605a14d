use jitscope_dump::{Code, JitDumpWriter, PerfMapWriter, SourceLine, Unwind, WriteError};

fn main() -> Result<(), WriteError> {
    // Open the dump before any code memory becomes executable.
    let dump = JitDumpWriter::open()?;
    let map = PerfMapWriter::open()?;

    // push rbp; mov rbp, rsp; mov eax, 42; pop rbp; ret
    let bytes = [0x55, 0x48, 0x89, 0xe5, 0xb8, 42, 0, 0, 0, 0x5d, 0xc3];
    let address = bytes.as_ptr() as u64; // A JIT passes the address in its executable memory.
    let lines = [SourceLine { offset: 0, file: "answer.py", line: 1 }];

    // Announce the code after making it executable and before running it.
    dump.load(&Code::new("answer", address, &bytes).with_lines(&lines).with_unwind(Unwind::FramePointer))?;
    map.add(address, bytes.len() as u64, "answer")?;

    println!("wrote {} and {}", dump.path().display(), map.path().display());
    Ok(())
}
