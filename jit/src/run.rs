//! Running a program from its file.

use std::path::Path;
use std::{io, thread};

use crate::options::Options;
use crate::stats::Stats;
use crate::vm::Vm;
use crate::{address_space, output};

/// The sizes to try for the program's stack. Only the pages that it touches take memory.
const STACK_SIZES: [usize; 3] = [1 << 30, 256 << 20, SMALLEST_STACK];
const SMALLEST_STACK: usize = 64 << 20;

/// How a program ended. Its traceback or syntax error, if any, has been printed.
#[derive(Debug)]
pub struct Outcome {
    pub exit_code: u8,
    pub stats: Stats,
}

/// Why a program could not be run at all.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot read {path}: {source}")]
    Read { path: String, source: io::Error },
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Runs a Python program with `arguments` as `sys.argv[1:]`, on this process's standard streams.
pub fn run(program: &Path, arguments: &[String], options: &Options) -> Result<Outcome, RunError> {
    let source = crate::runtime::read_source(program)
        .map_err(|source| RunError::Read { path: program.display().to_string(), source })?;
    with_vm(options, |vm| {
        let exit_code = output::flushing_on_interrupt(|| vm.run_main(program, &source, arguments))?;
        Ok(Outcome { exit_code, stats: vm.finish_compiling()? })
    })
}

/// Compiles source to bytecode and runs none of it. Gives the line and the message of its first mistake, if it has one.
pub fn syntax_error_in(source: &[u8]) -> Result<Option<(u32, String)>, RunError> {
    with_vm(&Options::default(), |vm| {
        let module = vm.new_module("__main__");
        Ok(crate::frontend::translate(vm, source, "<source>", module).err().map(|error| (error.line, error.message)))
    })
}

/// Gives `work` a new VM, on a thread with a large stack.
fn with_vm<T: Send>(options: &Options, work: impl Fn(&mut Vm) -> Result<T, RunError> + Sync) -> Result<T, RunError> {
    let on_this_thread = |stack_size: usize| {
        let marker = 0_usize;
        let stack_base = std::ptr::from_ref(std::hint::black_box(&marker)).addr();
        let mut vm = Vm::new(stack_base - stack_size..stack_base, options)?;
        // The collector scans the stack below the marker, so the work must not be inlined into this frame.
        std::hint::black_box(&work as &dyn Fn(&mut Vm) -> _)(&mut vm)
    };
    thread::scope(|scope| {
        let mut refusal = io::ErrorKind::OutOfMemory.into();
        for size in STACK_SIZES.into_iter().filter(|&size| size <= address_space::share(6).max(SMALLEST_STACK)) {
            let builder = thread::Builder::new().name("python".into()).stack_size(size);
            match builder.spawn_scoped(scope, move || on_this_thread(size)) {
                Ok(thread) => return thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(error) => refusal = error,
            }
        }
        Err(refusal.into())
    })
}
