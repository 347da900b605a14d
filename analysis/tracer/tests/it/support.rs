//! Builds programs, and runs them natively or under a tracer.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path as FilePath, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use iced_x86::{Decoder, DecoderOptions};
use jitscope_tracer::{Gap, Guardian, Path, PathId, Post, Scope, Sink, Target, Thread, Tracer, permit_tracing};
use nix::sys::resource::{Resource, setrlimit};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub struct Program {
    path: PathBuf,
    _folder: TempDir,
}

/// What a program did, as far as its user can tell.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub output: String,
    pub status: ExitStatus,
}

impl Program {
    /// Compiles a file of `tests/programs`.
    pub fn named(name: &str, flags: &[&str]) -> Self {
        Self::compile(&FilePath::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name), flags)
    }

    pub fn compile(source: &FilePath, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let path = folder.path().join("program");
        let compiler = if source.extension().is_some_and(|extension| extension == "cpp") { "c++" } else { "cc" };
        let mut command = Command::new(compiler);
        let built = command
            .args(["-O1", "-pthread", "-fexceptions", "-o"])
            .arg(&path)
            .arg(source)
            .args(flags)
            .output()
            .unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        Self { path, _folder: folder }
    }

    /// Starts a shell that will `exec` the program when released, at the same addresses every time.
    pub fn hold(&self) -> Process {
        let mut command = Command::new("sh");
        command.args(["-c", "echo; read go; exec \"$0\""]).arg(&self.path).env_clear();
        let prepare = || {
            permit_tracing();
            drop_privileges();
            // Some containers forbid this. Only programs with fixed addresses rely on it.
            // SAFETY: the call takes no pointer.
            unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as _) };
            Ok(setrlimit(Resource::RLIMIT_CORE, 0, 0)?)
        };
        // SAFETY: `prepare` only makes system calls.
        let child = unsafe { command.pre_exec(prepare) }.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut process = Process(child);
        process.await_line();
        process
    }

    pub fn run_natively(&self) -> Outcome {
        let mut process = self.hold();
        process.release();
        process.finish()
    }

    pub fn run_traced(&self, plan: Plan) -> (Outcome, Report) {
        let mut process = self.hold();
        let guardian = trace(Target::Held(process.pid()), plan).unwrap();
        process.release();
        (process.finish(), report(guardian))
    }
}

/// Takes from root the two capabilities that would hide what `ptrace` does to an ordinary user's programs.
fn drop_privileges() {
    const CAP_SETUID: u32 = 7;
    const CAP_SYS_PTRACE: u32 = 19;
    let (mut version_and_pid, mut sets) = ([0x2008_0522_u32, 0], [0_u32; 6]);
    // SAFETY: the arrays have the layouts that capget(2) gives for this version.
    unsafe {
        libc::syscall(libc::SYS_capget, &mut version_and_pid, &mut sets);
        for capability in [CAP_SETUID, CAP_SYS_PTRACE] {
            libc::prctl(libc::PR_CAPBSET_DROP, libc::c_ulong::from(capability));
            sets[..3].iter_mut().for_each(|set| *set &= !(1 << capability));
        }
        libc::syscall(libc::SYS_capset, &mut version_and_pid, &sets);
    }
}

/// Makes one `ptrace` request of the calling process fail, as a container's filter or an old kernel would.
pub fn break_ptrace(request: u32, error: i32) {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0);
    let unless = |value, skip| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, skip);
    let [fail, allow] =
        [libc::SECCOMP_RET_ERRNO | error as u32, libc::SECCOMP_RET_ALLOW].map(|k| step(libc::BPF_RET, k, 0));
    let mut filter = [load(0), unless(libc::SYS_ptrace as u32, 3), load(16), unless(request, 1), fail, allow];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    nix::sys::prctl::set_no_new_privs().unwrap();
    // SAFETY: the kernel only reads the filter.
    let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::c_ulong::from(libc::SECCOMP_MODE_FILTER), &program) };
    assert_eq!(result, 0);
}

pub struct Process(Child);

impl Process {
    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn release(&mut self) {
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// Waits for the empty line by which a program says that it is ready.
    pub fn await_line(&mut self) {
        self.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    }

    /// Closes its input, and waits for its end.
    pub fn finish(mut self) -> Outcome {
        drop(self.0.stdin.take());
        let mut output = String::new();
        self.0.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        Outcome { output, status: self.0.wait().unwrap() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    /// Everything, keeping the address of each instruction.
    Addresses,
    Everything,
    /// Everything, with a sink that panics when a thread's stream ends.
    Panic,
    /// Brief bursts and peeks in quick succession, so that threads enter and leave their lanes at all sorts of points.
    Storm(Scope),
}

/// What the sink saw.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub instructions: u64,
    pub native_instructions: u64,
    pub peeks: u64,
    pub threads: Vec<u32>,
    pub addresses: Vec<u64>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct Recorder {
    keep_addresses: bool,
    panics: bool,
    /// The addresses of each path's instructions.
    paths: Vec<Vec<u64>>,
    report: Report,
    enough: u64,
}

impl Sink for Recorder {
    fn define(&mut self, path: Path, _: Option<&jitscope_tracer::Segment>) -> PathId {
        let blocks =
            path.blocks().flat_map(|block| Decoder::with_ip(64, block.code, block.address, DecoderOptions::NONE));
        self.paths.push(blocks.map(|instruction| instruction.ip()).collect());
        assert_eq!(self.paths.last().unwrap().len(), path.instructions.into());
        PathId(self.paths.len() as u32 - 1)
    }

    fn executed(&mut self, thread: Thread, paths: &[PathId]) {
        if !self.report.threads.contains(&thread.tid) {
            self.report.threads.push(thread.tid);
        }
        for addresses in paths.iter().map(|path| &self.paths[path.0 as usize]) {
            self.report.instructions += addresses.len() as u64;
            if self.keep_addresses {
                self.report.addresses.extend(addresses);
            }
        }
    }

    fn gap(&mut self, _: Thread, gap: Gap) {
        if self.panics && gap == Gap::End {
            // Without the message, which needs a lock that another test might have held at the fork.
            std::panic::resume_unwind(Box::new(()));
        }
        self.report.native_instructions += u64::from(gap == Gap::Instruction);
    }

    fn peeked(&mut self, _: Thread, address: u64) {
        self.report.peeks += u64::from(address != 0);
    }

    fn has_enough(&self) -> bool {
        self.report.instructions >= self.enough
    }
}

/// Starts a guardian that follows `plan`, or says why it could not attach.
pub fn trace(target: Target, plan: Plan) -> Result<Guardian, String> {
    trace_after(|| {}, target, plan)
}

/// The same, with something for the guardian to do first.
pub fn trace_after(prepare: impl FnOnce(), target: Target, plan: Plan) -> Result<Guardian, String> {
    let work = |post: &Post| {
        drop_privileges();
        prepare();
        let mut sink =
            Recorder { keep_addresses: plan == Plan::Addresses, panics: plan == Plan::Panic, ..Recorder::default() };
        let scope = if let Plan::Storm(scope) = plan { scope } else { Scope::Everything };
        let tracer = Tracer::attach(post, target, scope, &mut sink);
        let _ = post.send(&tracer.as_ref().map(|_| ()).map_err(ToString::to_string));
        let Ok(mut tracer) = tracer else { return };
        let mut random = fastrand::Rng::with_seed(target.pid().into());
        let mut chosen = matches!(target, Target::Held(_)).then_some(Thread { pid: target.pid(), tid: target.pid() });
        while scope != Scope::Everything && !post.should_stop() {
            if let Some(thread) = chosen {
                tracer.sink().enough = tracer.sink().report.instructions + random.u64(1..500_000);
                tracer.burst(thread, Duration::from_micros(random.u64(100..20_000)));
                if random.u8(..8) == 0 {
                    tracer.forget_translations();
                }
            }
            random.choice(tracer.running_threads()).into_iter().for_each(|thread| tracer.peek(thread));
            tracer.run_for(Duration::from_micros(random.u64(..300)));
            chosen = random.choice(tracer.running_threads());
        }
        tracer.run_for(Duration::MAX);
        tracer.sink().report.warnings = tracer.release().iter().map(ToString::to_string).collect();
        let _ = post.send(&tracer.sink().report);
    };
    let mut guardian = Guardian::spawn(&[], work).unwrap();
    guardian.receive::<Result<(), String>>().unwrap().map(|()| guardian)
}

pub fn report(mut guardian: Guardian) -> Report {
    guardian.stop();
    guardian.receive().unwrap()
}
