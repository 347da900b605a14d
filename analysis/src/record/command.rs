//! Works out which runtime a command starts, and adds what makes it name its code.
//!
//! The runtime may be the program itself, the program after a wrapper such as `env` or `taskset`, or the interpreter
//! on a script's `#!` line.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::unistd::{AccessFlags, access};

use super::Launch;
use super::runtimes::{Additions, RUNTIMES, Runtime};
use crate::recording::RuntimeSetup;
use crate::{Error, Result};

/// Programs that run the rest of their arguments, as the same user and in the same file system.
const WRAPPERS: [&str; 11] =
    ["env", "nice", "ionice", "chrt", "taskset", "numactl", "setarch", "stdbuf", "nohup", "time", "timeout"];

/// A command as it will be run.
#[derive(Clone)]
pub(super) struct Invocation {
    pub words: Vec<OsString>,
    pub environment: BTreeMap<OsString, OsString>,
    pub folder: PathBuf,
    /// Which word is the runtime's program.
    program: usize,
}

/// A runtime that we have set up.
pub(super) struct Enabled {
    pub runtime: &'static Runtime,
    pub setup: RuntimeSetup,
    /// The additions as they appear in a process's arguments and environment.
    pub texts: Vec<String>,
    /// The command is not known to start it: the additions wait in the environment in case it does.
    pub speculative: bool,
}

impl Invocation {
    /// Fails if the program cannot be found or run.
    pub fn new(launch: &Launch) -> Result<Self> {
        let program = launch.command.first().ok_or_else(|| Error::Refused("there is no command to record".into()))?;
        let environment = std::env::vars_os().chain(launch.environment.iter().cloned()).collect();
        let folder = launch.folder.clone().unwrap_or_default();
        let invocation = Self { words: launch.command.clone(), environment, folder, program: 0 };
        invocation.find(program).map_err(|cause| Error::Launch { program: program.into(), cause })?;
        Ok(invocation)
    }

    /// The file that a shell would run for `program`.
    pub fn find(&self, program: &OsStr) -> io::Result<PathBuf> {
        let runnable = |path: PathBuf| {
            let path = std::path::absolute(self.folder.join(path))?;
            access(&path, AccessFlags::X_OK)?;
            if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(path) }
        };
        if program.as_encoded_bytes().contains(&b'/') {
            return runnable(program.into());
        }
        let folders = self.environment.get(OsStr::new("PATH")).map_or("/usr/bin:/bin".as_ref(), OsString::as_os_str);
        let found = std::env::split_paths(folders).find_map(|folder| runnable(folder.join(program)).ok());
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "there is no such program on PATH"))
    }

    /// The file name of the runtime's program.
    pub fn name(&self) -> &str {
        file_name(&self.words[self.program])
    }

    fn path(&self) -> Option<PathBuf> {
        self.find(&self.words[self.program]).ok()
    }

    pub fn first_argument(&self) -> Option<&str> {
        self.words.get(self.program + 1)?.to_str()
    }

    /// The environment that the runtime gets, after any `env` among its wrappers.
    fn inner_environment(&self) -> BTreeMap<OsString, OsString> {
        let mut environment = self.environment.clone();
        let (mut in_env, mut words) = (false, self.words[..self.program].iter());
        while let Some(word) = words.next() {
            match word.as_bytes() {
                _ if WRAPPERS.contains(&file_name(word)) && !word.as_bytes().contains(&b'=') => {
                    in_env = file_name(word) == "env";
                }
                _ if !in_env => {}
                b"-" | b"-i" | b"--ignore-environment" => environment.clear(),
                b"-u" | b"--unset" => _ = words.next().and_then(|name| environment.remove(name)),
                option @ [b'-', ..] => {
                    let name = option.strip_prefix(b"--unset=").or(option.strip_prefix(b"-u"));
                    name.and_then(|name| environment.remove(OsStr::from_bytes(name)));
                }
                assignment => {
                    let mut parts =
                        assignment.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes).map(OsString::from);
                    environment.extend(parts.next().zip(parts.next()));
                }
            }
        }
        environment
    }

    /// The value that a variable has for the runtime, which is empty if it is not set.
    pub fn variable(&self, name: &str) -> String {
        self.inner_environment().get(OsStr::new(name)).map(|value| value.display().to_string()).unwrap_or_default()
    }

    /// Runs the runtime with other arguments, and gives its standard output if it succeeds.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        let mut question = Command::new(self.path()?);
        question.args(arguments).env_clear().envs(self.inner_environment()).stdin(Stdio::null());
        let answer = question.output().ok().filter(|answer| answer.status.success())?;
        Some(String::from_utf8_lossy(&answer.stdout).into_owned())
    }

    /// The runtime's arguments, and the options that it takes from a variable.
    pub fn options(&self, variable: &str) -> String {
        let arguments = self.words[self.program + 1..].join(" ".as_ref());
        format!("{} {}", self.variable(variable), arguments.display().to_string().replace("--enable ", "--enable="))
    }

    /// The environment and the command line, as one text.
    fn text(&self) -> String {
        let variables = self.environment.iter().map(|(name, value)| format!("{}={} ", name.display(), value.display()));
        variables.chain([self.words.join(" ".as_ref()).display().to_string()]).collect()
    }

    /// Makes the command's runtime name its code, or if none is known, those that a script might start.
    pub fn enable_names(&mut self, stacks: bool) -> Vec<Enabled> {
        let identified = self.identify();
        let speculative = identified.is_none();
        let (mut explicit, runtimes) = match identified {
            Some((explicit, runtime)) => (explicit, vec![runtime]),
            None => {
                let explicit = Self { program: self.after_wrappers().unwrap_or(0), ..self.clone() };
                (explicit, RUNTIMES.iter().filter(|runtime| runtime.through_scripts).collect())
            }
        };
        let text = explicit.text();
        let wanted = runtimes.into_iter().filter(|runtime| !runtime.is_set_up_in(&text));
        let enable = |runtime: &'static Runtime| {
            let additions = (runtime.additions)(&explicit, stacks)?;
            let effect = additions.effect.map(String::from);
            let assignment =
                |(name, value): &(&str, String)| if is_list(value) { value.clone() } else { format!("{name}={value}") };
            let texts = additions.environment.iter().map(assignment).chain([additions.arguments.join(" ")]).collect();
            let setup =
                RuntimeSetup { runtime: runtime.name.into(), added: self.add(&mut explicit, additions), effect };
            Some(Enabled { runtime, setup, texts, speculative })
        };
        wanted.filter_map(enable).collect()
    }

    /// Which word is the program that the wrappers, if there are any, run.
    fn after_wrappers(&self) -> Option<usize> {
        let is_program = |word: &OsString| !WRAPPERS.contains(&file_name(word)) && self.find(word).is_ok();
        let wrapped = || self.words[self.program..].iter().position(is_program);
        Some(self.program + if WRAPPERS.contains(&self.name()) { wrapped()? } else { 0 })
    }

    /// The runtime, and the same command with the runtime's program spelled out.
    fn identify(&self) -> Option<(Self, &'static Runtime)> {
        let mut explicit = self.clone();
        // A script's interpreter can be `env` in turn.
        for _ in 0..2 {
            explicit.program = explicit.after_wrappers()?;
            if let Some(runtime) = Runtime::of_program(explicit.name()) {
                return Some((explicit, runtime));
            }
            let script = explicit.path()?;
            let interpreter = interpreter_of(&script)?;
            if !explicit.words[explicit.program].as_encoded_bytes().contains(&b'/') {
                explicit.words[explicit.program] = script.into();
            }
            explicit.words.splice(explicit.program..explicit.program, interpreter);
        }
        None
    }

    /// Applies additions, and gives them as a user would type them.
    fn add(&mut self, explicit: &mut Self, additions: Additions) -> String {
        let mut typed = Vec::new();
        for (name, value) in additions.environment {
            typed.push(if value.contains(' ') { format!("{name}='{value}'") } else { format!("{name}={value}") });
            let value = match explicit.inner_environment().remove(OsStr::new(name)).unwrap_or_default() {
                present if present.is_empty() => value.into(),
                present if is_list(&value) => [value.as_ref(), present.as_os_str()].join(" ".as_ref()),
                present => present,
            };
            for invocation in [&mut *self, &mut *explicit] {
                invocation.environment.insert(name.into(), value.clone());
            }
            // An `env` among the wrappers would undo that, so one of ours comes after it.
            if explicit.inner_environment().get(OsStr::new(name)) != Some(&value) {
                let env = self.find("env".as_ref()).map_or("env".into(), OsString::from);
                let at = explicit.program;
                explicit.words.splice(at..at, [env, [name.as_ref(), value.as_os_str()].join("=".as_ref())]);
                explicit.program += 2;
                self.words.clone_from(&explicit.words);
            }
        }
        if !additions.arguments.is_empty() {
            let at = explicit.program + 1 + usize::from(additions.subcommand.is_some());
            self.words.clone_from(&explicit.words);
            self.words.splice(at..at, additions.arguments.iter().map(OsString::from));
        }
        typed.extend(additions.arguments);
        typed.join(" ")
    }
}

/// Whether a variable with this value is a list of options, which can be added to. Any other is the user's to set.
fn is_list(value: &str) -> bool {
    value.starts_with(['-', '+'])
}

fn file_name(word: &OsStr) -> &str {
    Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// The interpreter on a script's first line and, as the kernel has it, the rest of the line as one argument.
fn interpreter_of(script: &Path) -> Option<Vec<OsString>> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut line).ok()?;
    let words = line.strip_prefix("#!")?.trim_matches([' ', '\t', '\n']).splitn(2, [' ', '\t']);
    Some(words.map(|word| word.trim_start().into()).collect())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// The variables and words of `command` after additions, with stand-ins for the programs on PATH.
    fn enabled(variables: &[(&str, &str)], command: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (python, ruby) = ("#!/bin/sh\nexit ${PYTHON_JIT:-0}", "#!/bin/sh\necho --yjit-perf");
        for (name, text) in [("php8.5", ""), ("node", ""), ("env", ""), ("taskset", ""), ("make", ""), ("jitscope", "")]
            .into_iter()
            .chain([("tool", "#!env php8.5\n"), ("php2html", ""), ("python3", python), ("ruby", ruby)])
        {
            let path = folder.path().join(name);
            // Written by another process: a file that any thread of ours has open for writing cannot be run.
            std::process::Command::new("sh")
                .args(["-c", "printf %s \"$1\" >\"$0\""])
                .arg(&path)
                .arg(text)
                .status()
                .unwrap();
            std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
        }
        let mut environment: BTreeMap<_, _> =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        environment.insert("PATH".into(), folder.path().into());
        let words = command.split(' ').map(OsString::from).collect();
        let mut invocation = Invocation { words, environment, folder: folder.path().into(), program: 0 };
        invocation.enable_names(true);
        invocation.environment.remove(OsStr::new("PATH"));
        let folder = format!("{}/", folder.path().display());
        // Ruby's script is shown by what it does.
        for word in invocation.words.iter_mut().filter(|word| word.as_bytes().ends_with(b".rb")) {
            let script = std::fs::read_to_string(&word.to_str().unwrap()[2..]).unwrap();
            *word = if script.ends_with("YJIT.enable\n") { "-rstart" } else { "-rwait" }.into();
        }
        invocation.text().replace(&folder, "")
    }

    #[test]
    fn the_runtime_is_found_behind_wrappers_and_scripts() {
        assert_eq!(
            enabled(&[], "taskset -c 1 env A=b php8.5 x"),
            "taskset -c 1 env A=b php8.5 -d opcache.jit_debug=0x30 x"
        );
        assert_eq!(enabled(&[], "./tool x"), "env php8.5 -d opcache.jit_debug=0x30 ./tool x");
        assert_eq!(enabled(&[], "jitscope run x.py"), "jitscope run --jitdump x.py");
        assert_eq!(enabled(&[], "python3 x.py"), "python3 -X perf x.py");
        assert_eq!(enabled(&[], "env PYTHON_JIT=1 python3 x.py"), "env PYTHON_JIT=1 python3 x.py");
        assert!(enabled(&[], "php2html x").ends_with(" php2html x"));
        assert!(enabled(&[], "make php8.5").ends_with("NODE_OPTIONS=--perf-prof --perf-basic-prof make php8.5"));
    }

    #[test]
    fn the_users_own_settings_are_kept() {
        assert_eq!(
            enabled(&[("NODE_OPTIONS", "-r a")], "node x"),
            "NODE_OPTIONS=--perf-prof --perf-basic-prof -r a node x"
        );
        assert_eq!(enabled(&[], "node --perf-basic-prof x"), "node --perf-basic-prof x");
    }

    #[test]
    fn a_wrapper_cannot_undo_what_was_added() {
        for (wrapper, kept) in [("env NODE_OPTIONS=-a", " -a"), ("env -i", ""), ("env -u NODE_OPTIONS", "")] {
            let command = enabled(&[("NODE_OPTIONS", "-b")], &format!("{wrapper} node x"));
            let expected = format!("{wrapper} env NODE_OPTIONS=--perf-prof --perf-basic-prof{kept} node x");
            assert!(command.ends_with(&expected), "{command}");
        }
    }

    #[test]
    fn ruby_gets_only_flags_that_it_has_and_its_jit_stays_as_it_was() {
        assert_eq!(enabled(&[], "ruby --yjit x"), "ruby --yjit-perf --yjit-disable -rstart --yjit x");
        assert_eq!(enabled(&[], "ruby x --jitter"), "ruby --yjit-perf --yjit-disable -rwait x --jitter");
        assert_eq!(
            enabled(&[("RUBY_YJIT_ENABLE", "1")], "ruby x"),
            "RUBY_YJIT_ENABLE=1 ruby --yjit-perf --yjit-disable -rstart x"
        );
        assert_eq!(enabled(&[], "ruby --zjit x"), "ruby --zjit x");
    }
}
