//! The `stiffstep` command.

mod arguments;
mod catalog;
mod init;
mod memory_guard;
mod mesh;
mod view;

use crate::bundled;
use crate::config::Registry;
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::Experiment;
use crate::format::{counted, short};
use crate::report::{Status, Summary};
use crate::results::Slurm;
use crate::study::{CheckReport, Options};
use arguments::{Arguments, CliCommand};
use clap::Parser;
use serde_json::json;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[doc(hidden)]
pub use memory_guard::{fit_allocator, out_of_memory};

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

/// What a command has to say, to people and to programs.
struct Reply {
    lines: Vec<String>,
    json: serde_json::Value,
    /// What went wrong, for standard error. If there is anything, the command failed.
    failure: Vec<String>,
}

/// Runs the command line of this process with the materials and integrators of `registry`.
///
/// The exit code is 0 when done, 1 if a simulation or a derivative check failed, and 2 for bad input or too little memory.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     stiffstep::cli::main(&stiffstep::Registry::default())
/// }
/// ```
pub fn main(registry: &Registry) -> ExitCode {
    let program = std::env::current_exe().map(|path| vec![path.into()]).unwrap_or_default();
    main_within(registry, &program, &std::env::args_os().skip(1).collect::<Vec<_>>()).0.into()
}

/// The same within another program, such as Python, and with these `arguments`. `program` is the words that start the
/// command again, for the shards on a cluster. Returns the exit code, with any error that has been printed.
pub fn main_within(registry: &Registry, program: &[OsString], arguments: &[OsString]) -> (u8, Option<Error>) {
    let arguments = Arguments::parse_from([OsString::from("stiffstep")].iter().chain(arguments));
    memory_guard::watch(&arguments);
    let (reply, error) = match execute(&arguments, registry, program) {
        Ok(reply) => (reply, None),
        Err(error) => (error_reply(&error), Some(error)),
    };
    let is_bad_input = error.as_ref().is_some_and(|error| error.kind() == ErrorKind::BadInput);
    let failure_code = if is_bad_input { BAD_INPUT } else { FAILED };
    let is_data = matches!(arguments.command, CliCommand::List | CliCommand::Schema);
    // A closed pipe, as with `| head`, only means that nobody is reading.
    if arguments.json {
        let _ = writeln!(std::io::stdout(), "{:#}", reply.json);
    } else if is_data || !arguments.quiet {
        let _ = reply.lines.iter().try_for_each(|line| writeln!(std::io::stdout(), "{line}"));
    }
    let _ = reply.failure.iter().try_for_each(|line| writeln!(std::io::stderr(), "{line}"));
    (if reply.failure.is_empty() { 0 } else { failure_code }, error)
}

fn execute(arguments: &Arguments, registry: &Registry, program: &[OsString]) -> Result<Reply> {
    arguments.refuse_unused_options()?;
    let options = Options {
        out: arguments.out.clone(),
        threads: arguments.threads,
        progress: !arguments.quiet,
        print_warnings: true,
        interrupt: None,
        is_compared: false,
        skips_figures: false,
        resume: arguments.resume,
        shard: arguments.shard,
        slurm: arguments
            .slurm
            .then(|| Slurm::new(program, arguments.jobs, arguments.sbatch.clone()))
            .transpose()?,
    };
    let with_settings = |mut experiment: Experiment| {
        for setting in &arguments.set {
            let (key, value) = setting.split_once('=').ok_or_else(|| {
                Error::new(
                    format_args!("--set {setting}"),
                    "expected KEY=VALUE, such as solid.beam.young=1e9",
                )
            })?;
            experiment.set(key, value)?;
        }
        Ok(experiment)
    };
    let run_reply = |summary| run_reply(summary, arguments.shard.is_some());
    match &arguments.command {
        CliCommand::Run { file } => {
            with_settings(Experiment::load(file)?)?.run(registry, &options).map(run_reply)
        }
        CliCommand::Demo { name } => {
            with_settings(Experiment::bundled(name.as_deref().unwrap_or(bundled::EXPERIMENTS[0].0))?)?
                .run(registry, &options)
                .map(run_reply)
        }
        CliCommand::Train { file } => {
            with_settings(Experiment::load(file)?)?.for_training()?.run(registry, &options).map(run_reply)
        }
        CliCommand::Check { file } => {
            with_settings(Experiment::load(file)?)?.check(registry, &options).map(check_reply)
        }
        CliCommand::View { file, port, no_open } => {
            view::serve(file, &with_settings, registry, &options, arguments, *port, !no_open)
        }
        CliCommand::Init { name } => init::copy(name, arguments.out.as_deref()),
        CliCommand::Mesh { file, convert } => {
            options.pool()?.install(|| mesh::report(file, convert.as_deref()))
        }
        CliCommand::List => Ok(catalog::list(registry)),
        CliCommand::Schema => Ok(catalog::schema()),
    }
}

fn error_reply(error: &Error) -> Reply {
    Reply {
        lines: Vec::new(),
        json: json!({ "status": "error", "error": error.to_string() }),
        failure: vec![format!("error: {error}")],
    }
}

fn run_reply(summary: Summary, is_shard: bool) -> Reply {
    let size = match summary.nodes {
        0 => String::new(),
        nodes => format!("{}, {}; ", counted(nodes, "node"), counted(summary.elements, "element")),
    };
    let solids = match (&summary.element, &summary.mass) {
        (Some(element), Some(mass)) => format!("{element} tetrahedra, {mass} mass; "),
        _ => String::new(),
    };
    let heading =
        format!("{} ({size}{solids}{} s of stepping)", summary.title, short(summary.seconds.stepping));
    let location = format!("Results are in {}; start with report.html.", summary.folder.display());
    let mut json = json!(summary);
    json["folder"] = summary.folder.to_string_lossy().into();
    let mut findings = summary.findings;
    if !is_shard && summary.status != Status::Incomplete {
        findings.push(location);
    }
    if summary.status == Status::Completed {
        Reply { lines: [heading].into_iter().chain(findings).collect(), json, failure: Vec::new() }
    } else {
        Reply { lines: vec![heading], json, failure: findings }
    }
}

fn check_reply(report: CheckReport) -> Reply {
    let wrong = report.terms.iter().filter(|term| !term.passed);
    let failure = wrong
        .map(|term| {
            format!(
                "the {} of {} is wrong: its relative error is {} in the state \"{}\"",
                term.derivative,
                term.name,
                short(term.error),
                term.state
            )
        })
        .collect();
    let mut lines = report.table().to_lines();
    lines.extend(report.terms.iter().filter(|term| term.approximate && term.passed).map(|term| {
        format!(
            "The {} of {} is approximate by design: it is exact where there is no stress.",
            term.derivative, term.name
        )
    }));
    let passed = report.terms.iter().filter(|term| term.passed).count();
    lines.push(format!(
        "{passed} of {} derivatives pass. The plot is {}.",
        report.terms.len(),
        report.folder.join("check.png").display()
    ));
    Reply { lines, json: json!(report), failure }
}
