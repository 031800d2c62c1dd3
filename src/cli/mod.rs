//! The command line, one file a subcommand.

mod check;
mod completions;
mod explain;
mod init;
mod man;
mod offload;
mod output;
mod place;
mod progress;
mod project;
mod schema;
mod server;
mod trace;
mod transfers;
mod tree;
mod triage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Finds the faults in OpenACC Fortran that show up as an abort, a wrong number or a compiler crash.
#[derive(Parser)]
#[command(name = "acclint", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check a project, and show the findings that touch the paths given
    Check(Box<check::Arguments>),
    /// Write an acclint.toml with the builds that acclint finds
    Init(init::Arguments),
    /// Go from the log of a failed run or build to the cause in the source
    Triage(Box<triage::Arguments>),
    /// Show one variable's life on the device, up to a line
    Trace(Box<trace::Arguments>),
    /// List what crosses between host and device in each pass of a loop
    Transfers(Box<transfers::Arguments>),
    /// Make a host loop nest a kernel, if that can be shown to be safe
    Offload(Box<offload::Arguments>),
    /// Show the syntax tree of a directive and of its region, for writing query rules
    Tree(Box<tree::Arguments>),
    /// Show a rule's page, or list the rules
    Explain(explain::Arguments),
    /// Run the language server on standard input and output
    Server(Box<server::Arguments>),
    /// Print the completion script for a shell
    Completions(completions::Arguments),
    /// Print the man page
    Man,
    /// Print the JSON schema of acclint.toml
    Schema,
}

/// How a command ended, which is its exit code. A command that returns an error has `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
    Failed = 2,
}

/// Runs the command that the process's arguments give.
pub fn run() -> ExitCode {
    let command = Arguments::parse().command;
    let outcome = std::panic::catch_unwind(|| match command {
        Command::Check(arguments) => check::run(&arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Triage(arguments) => triage::run(&arguments),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Transfers(arguments) => transfers::run(&arguments),
        Command::Offload(arguments) => offload::run(&arguments),
        Command::Tree(arguments) => tree::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Server(arguments) => server::run(*arguments),
        Command::Man => man::run(),
        Command::Schema => schema::run(),
    });
    let status = outcome.unwrap_or_else(|_| Err("stopped by a bug in acclint".into())).unwrap_or_else(|error| {
        output::error(&error);
        Status::Failed
    });
    ExitCode::from(status as u8)
}
