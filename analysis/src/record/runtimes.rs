//! The runtimes that we know, and what makes each name its code.
//!
//! Invariant: an addition never turns a JIT on or off, never changes standard output, and never stops a program that
//! would have run. Where the user has given a runtime's own profiling flags, nothing is added and their files are left
//! alone.

use super::command::Invocation;
use super::hotspot;
use super::unpack::unpack;

/// What to add to a command.
#[derive(Default)]
pub(super) struct Additions {
    /// They go straight after the program, or after this subcommand.
    pub arguments: Vec<String>,
    pub subcommand: Option<&'static str>,
    /// Each value is put before what the variable already holds, so that the user's settings win.
    pub environment: Vec<(&'static str, String)>,
    /// How the runtime's code changes, if it does.
    pub effect: Option<&'static str>,
}

pub(super) struct Runtime {
    pub name: &'static str,
    /// Its programs' names, less any version at the end.
    pub programs: &'static [&'static str],
    /// Libraries or programs, besides those, by whose mapping a process is known to be this runtime.
    pub images: &'static [&'static str],
    /// An argument or a variable that contains one of these shows that the user has set up profiling.
    pub own_flags: &'static [&'static str],
    /// Whether its additions are invisible to other programs, and so can be left for a script to pass on.
    pub through_scripts: bool,
    /// The additions, given whether call stacks will be taken.
    pub additions: fn(&Invocation, bool) -> Option<Additions>,
    /// What to do when it ran without naming its code.
    pub advice: &'static str,
}

/// Each row gives the same fields, less these.
const ROW: Runtime = Runtime {
    name: "",
    programs: &[],
    images: &[],
    own_flags: &[],
    through_scripts: false,
    additions: |_, _| None,
    advice: "cannot name its generated code, so that is shown as one unnamed function",
};

pub(super) const HOTSPOT: &str = "HotSpot";
pub(super) const NODE: &str = "Node";

/// The JDK's tools, which pass on an argument that starts with `-J`.
const JDK_TOOLS: [&str; 5] = ["javac", "javadoc", "jar", "jshell", "jlink"];

pub(super) static RUNTIMES: [Runtime; 11] = [
    Runtime {
        name: NODE,
        programs: &["node", "nodejs"],
        images: &["libnode"],
        own_flags: &["--perf-prof", "--perf-basic-prof", "--perf_prof", "--perf_basic_prof"],
        through_scripts: true,
        // The dump is buffered, so a Node that is killed loses its end. The map is written line by line.
        additions: |_, _| {
            let effect = Some("V8 then never compacts its code space");
            Some(Additions { effect, ..variable("NODE_OPTIONS", "--perf-prof --perf-basic-prof") })
        },
        advice: "names its code only if it is started with --perf-prof or --perf-basic-prof",
    },
    Runtime {
        name: HOTSPOT,
        programs: &[
            "java", "javac", "javadoc", "jar", "jshell", "jlink", "ant", "gradle", "gradlew", "mvn", "mvnw", "sbt",
        ],
        images: &["libjvm"],
        own_flags: &["DumpPerfMapAtExit", "libperf-jvmti"],
        additions: hotspot_additions,
        advice: "names all its code only if `jitscope record` starts `java` itself; behind a script, add \
                 -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and for --pid have jcmd on PATH",
        ..ROW
    },
    Runtime {
        name: "CPython",
        programs: &["python"],
        images: &["libpython"],
        own_flags: &["-X perf", "-Xperf", "PYTHONPERFSUPPORT", "PYTHON_PERF_JIT_SUPPORT"],
        // Its names are those of trampolines, which only ever appear as callers.
        additions: |command, stacks| stacks.then(|| cpython_additions(command))?,
        advice: "names only the trampolines that -X perf turns on, and not the code of its own JIT or its extensions'",
        ..ROW
    },
    Runtime {
        name: "Ruby",
        programs: &["ruby"],
        images: &["libruby"],
        own_flags: &["--yjit-perf", "--zjit-perf"],
        additions: ruby_additions,
        advice: "names its code only if it is started with --yjit-perf or --zjit-perf, which RUBYOPT can hold",
        ..ROW
    },
    Runtime {
        name: "wasmtime",
        programs: &["wasmtime"],
        images: &["_libwasmtime", "libwasmtime"],
        own_flags: &["--profile"],
        additions: |command, _| {
            let subcommand = ["run", "serve"].into_iter().find(|&name| command.first_argument() == Some(name))?;
            Some(Additions { subcommand: Some(subcommand), ..arguments(&["--profile=jitdump"]) })
        },
        advice: "names its code only under `wasmtime run --profile=jitdump`, or with its Config's profiler set to jitdump",
        ..ROW
    },
    Runtime {
        name: "Erlang",
        programs: &["erl", "erlc", "escript", "rebar", "elixir", "elixirc", "iex", "mix"],
        images: &["beam.smp"],
        own_flags: &["+JPperf"],
        additions: |_, _| {
            let effect = Some("its code then keeps frame pointers, and is mapped once instead of twice");
            Some(Additions { effect, ..variable("ERL_AFLAGS", "+JPperf true") })
        },
        advice: "names its code only if it is started with `+JPperf true`, which ERL_AFLAGS can hold",
        ..ROW
    },
    Runtime {
        name: "PHP",
        programs: &["php", "php-cgi", "php-fpm"],
        own_flags: &["opcache.jit_debug"],
        additions: |_, _| {
            let effect = Some("if its JIT is on, the code then stays writable");
            Some(Additions { effect, ..arguments(&["-d", "opcache.jit_debug=0x30"]) })
        },
        advice: "names its code only if it is started with `-d opcache.jit_debug=0x30`",
        ..ROW
    },
    Runtime {
        name: ".NET",
        programs: &["dotnet", "pwsh"],
        images: &["libcoreclr"],
        own_flags: &["_PerfMapEnabled"],
        through_scripts: true,
        // At the default granularity, .NET 10's dump ends inside its second record.
        additions: |_, _| {
            let environment =
                vec![("DOTNET_PerfMapEnabled", "1".into()), ("DOTNET_PerfMapStubGranularity", "2".into())];
            Some(Additions { environment, ..Additions::default() })
        },
        advice: "names its code only if it is started with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
    },
    Runtime {
        name: "jitscope",
        programs: &["jitscope"],
        own_flags: &["--jitdump", "--perf-map"],
        additions: |command, _| {
            (command.first_argument() == Some("run"))
                .then(|| Additions { subcommand: Some("run"), ..arguments(&["--jitdump"]) })
        },
        advice: "names its code only under `jitscope run --jitdump` or `--perf-map`",
        ..ROW
    },
    Runtime { name: "LuaJIT", programs: &["luajit"], images: &["libluajit"], ..ROW },
    Runtime { name: "PyPy", programs: &["pypy"], images: &["libpypy"], ..ROW },
];

/// A file's name without a version at its end: `python` for `python3.14`, and `luajit` for `luajit-2.1.0-beta3`.
fn stem(name: &str) -> &str {
    name[..name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len())].trim_end_matches(['-', '.'])
}

/// Whether what follows a program's stem is nothing, or such as `3.14t` or `-2.1.0-beta3`, and unlike `2html`.
fn is_version(rest: &str) -> bool {
    let mut words = rest.split(|c: char| !c.is_ascii_alphabetic());
    words.all(|word| ["", "t", "d", "td", "m", "alpha", "beta", "rc"].contains(&word))
}

impl Runtime {
    /// The runtime that a program of this name starts.
    pub fn of_program(name: &str) -> Option<&'static Self> {
        let stem = Some(stem(name)).filter(|stem| is_version(&name[stem.len()..]))?;
        RUNTIMES.iter().find(|runtime| runtime.programs.contains(&stem))
    }

    /// Whether a command line or an environment shows that the user has set up this runtime's profiling.
    pub fn is_set_up_in(&self, text: &str) -> bool {
        self.own_flags.iter().any(|flag| text.contains(flag))
    }

    /// The runtime that a mapped file of this name belongs to.
    pub fn of_image(name: &str) -> Option<&'static Self> {
        let library = stem(name).split(".so").next()?;
        Self::of_program(name).or_else(|| RUNTIMES.iter().find(|runtime| runtime.images.contains(&library)))
    }
}

fn variable(name: &'static str, value: &str) -> Additions {
    Additions { environment: vec![(name, value.into())], ..Additions::default() }
}

fn arguments(arguments: &[&str]) -> Additions {
    Additions { arguments: arguments.iter().map(|&argument| argument.into()).collect(), ..Additions::default() }
}

fn hotspot_additions(command: &Invocation, stacks: bool) -> Option<Additions> {
    let exit_map = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"];
    let agent = hotspot::agent().map(|agent| vec![format!("-agentpath:{}", agent.display())]);
    let mut options = agent.unwrap_or_else(|| exit_map.map(String::from).into());
    options.extend(stacks.then(|| "-XX:+PreserveFramePointer".into()));
    let effect = stacks.then_some("its compilers then keep rbp for call stacks");
    // A JVM that finds the variable says so on standard error, so arguments are used where they can be.
    Some(match stem(command.name()) {
        "java" => Additions { arguments: options, effect, ..Additions::default() },
        tool if JDK_TOOLS.contains(&tool) => Additions {
            arguments: options.iter().map(|option| format!("-J{option}")).collect(),
            effect,
            ..Additions::default()
        },
        _ => Additions { effect, ..variable("JAVA_TOOL_OPTIONS", &options.join(" ")) },
    })
}

/// Trampolines turn CPython's own JIT off, so the interpreter is first asked whether that is on. They are turned on by
/// an argument, since a variable would reach other interpreters that the program starts.
fn cpython_additions(command: &Invocation) -> Option<Additions> {
    const HAS_TRAMPOLINES_AND_NO_JIT: &str = "\
import sys
from sysconfig import get_config_var as setting
jit = sys._jit.is_enabled() if hasattr(sys, '_jit') else '_Py_JIT' in setting('PY_CORE_CFLAGS')
sys.exit(jit or not setting('PY_HAVE_PERF_TRAMPOLINE'))";
    command.ask(&["-P", "-S", "-c", HAS_TRAMPOLINES_AND_NO_JIT])?;
    let effect = Some("each Python call then goes through a trampoline, which is slower");
    Some(Additions { effect, ..arguments(&["-X", "perf"]) })
}

fn ruby_additions(command: &Invocation, stacks: bool) -> Option<Additions> {
    let options = command.options("RUBYOPT");
    let is_on = |jit: &str| {
        let variable = command.variable(&format!("RUBY_{}_ENABLE", jit.to_uppercase())).to_lowercase();
        let enables = |option: &str| {
            let features = option.strip_prefix("--enable").unwrap_or_default();
            option.split('-').take(3).eq(["", "", jit]) || features.split(['=', '-', ',']).any(|feature| feature == jit)
        };
        ["1", "true", "yes"].contains(&&*variable) || options.split_whitespace().any(enables)
    };
    // A Ruby that lacks a flag refuses to start, or warns.
    let help = command.ask(&["--help"])?;
    if is_on("zjit") {
        return help.contains("--zjit-perf").then(|| arguments(&["--zjit-perf"]));
    }
    let has = |flags: &[&str]| options.split_whitespace().any(|option| flags.contains(&option));
    let at_boot = (is_on("yjit") || is_on("jit")) && !has(&["--yjit-disable", "--disable-yjit", "--disable=yjit"]);
    // The banner, which comes before any script runs, says whether YJIT has started.
    let mut leading = options.split_whitespace().take_while(|option| option.starts_with('-'));
    if !help.contains("--yjit-perf") || (at_boot && leading.any(|option| ["-v", "--version"].contains(&option))) {
        return None;
    }
    let names_alone = !stacks && command.ask(&["--yjit-perf=iseq", "--version"]).is_some();
    let script = [include_str!("quiet_yjit.rb"), if at_boot { "RubyVM::YJIT.enable\n" } else { "" }].concat();
    let script = format!("-r{}", unpack("quiet-yjit", "rb", script.as_bytes())?.to_str()?);
    let flag = if names_alone { "--yjit-perf=iseq" } else { "--yjit-perf" };
    let effect = (!names_alone).then_some("YJIT's code then keeps frame pointers");
    Some(Additions { effect, ..arguments(&[flag, "--yjit-disable", &script]) })
}
