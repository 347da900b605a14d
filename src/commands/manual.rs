//! `jitscope completions` and `jitscope man`, both made from the definitions of the flags.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, output};

/// Print completions for a shell
#[derive(clap::Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub struct Completions {
    shell: Shell,
}

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  jitscope completions bash > ~/.local/share/bash-completion/completions/jitscope
  jitscope completions fish > ~/.config/fish/completions/jitscope.fish";

/// Print the manual page, or install one for each command
#[derive(clap::Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct Man {
    /// Write jitscope.1, jitscope-record.1 and the others here
    folder: Option<PathBuf>,
}

const MAN_EXAMPLES: &str = "\
Examples:
  jitscope man | man -l -
  jitscope man ~/.local/share/man/man1";

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        // The generator panics if it cannot write, so it gets memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "jitscope", &mut script);
        output::print(|out| Write::write_all(out, &script))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Man {
    pub fn run(self) -> Result<ExitCode> {
        match self.folder {
            None => output::print(|out| clap_mangen::Man::new(Cli::command()).render(out))?,
            Some(folder) => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .map_err(|error| anyhow!("cannot write to {}: {error}", folder.display()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
