//! The commands and their options.

use crate::error::{Error, Result};
use clap::{Parser, Subcommand};
use std::path::PathBuf;

/// Large implicit steps on stiff solids, stability plots, and checked derivatives.
#[derive(Parser)]
#[command(
    name = "stiffstep",
    version,
    after_help = "Start with `stiffstep demo`, then `stiffstep init cantilever`."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: CliCommand,

    /// The results folder [default: out/NAME]
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Change a key, as in --set solid.beam.young=1e9 (repeatable)
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub set: Vec<String>,

    /// Threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,

    /// Print only warnings and errors
    #[arg(long, global = true)]
    pub quiet: bool,

    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,

    /// Go on from the checkpoint or the stored runs in the results folder; with `check`, check the checkpoint
    #[arg(long, global = true)]
    pub resume: bool,

    /// Do only part K of N of a study's runs, counting from 0
    #[arg(long, global = true, value_name = "K/N", value_parser = parse_shard)]
    pub shard: Option<(usize, usize)>,

    /// Run a study's shards as a Slurm job array, wait, and gather them
    #[arg(long, global = true, conflicts_with = "shard")]
    pub slurm: bool,

    /// With --slurm: the number of shards [default: 8]
    #[arg(long, global = true, value_name = "N", requires = "slurm")]
    pub jobs: Option<usize>,

    /// With --slurm: one option for sbatch, as in --sbatch=--time=30 (repeatable)
    #[arg(long, global = true, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    pub sbatch: Vec<String>,
}

fn parse_shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers.ok_or("expected K/N, such as 0/4")
}

#[derive(Subcommand)]
pub enum CliCommand {
    /// Run an experiment: one simulation, or the study that it names
    Run {
        #[arg(value_name = "FILE.toml")]
        file: PathBuf,
    },
    /// Check an experiment's forces and Jacobians against finite differences
    Check {
        #[arg(value_name = "FILE.toml")]
        file: PathBuf,
    },
    /// Run an experiment live in the browser: a file, or the name of a bundled one
    View {
        #[arg(value_name = "FILE.toml")]
        file: PathBuf,
        /// The port on 127.0.0.1 [default: 7878, or any that is free]
        #[arg(long, value_name = "P")]
        port: Option<u16>,
        /// Print the address, and open no browser
        #[arg(long)]
        no_open: bool,
    },
    /// Train a model for deepwarp on the solids of an experiment
    Train {
        #[arg(value_name = "FILE.toml")]
        file: PathBuf,
    },
    /// Run a bundled experiment; with no name, the stability comparison
    Demo { name: Option<String> },
    /// Copy a bundled experiment and its meshes into the current folder, to edit
    Init { name: String },
    /// Report on a mesh file, or convert it
    Mesh {
        file: PathBuf,
        /// Write it as .mesh (v/t lines), .vtu, .msh (Gmsh) or .obj (its surface)
        #[arg(long, value_name = "OUT")]
        convert: Option<PathBuf>,
    },
    /// List the integrators, materials and bundled experiments
    List,
    /// Print the JSON Schema of an experiment
    Schema,
}

impl Arguments {
    /// The file or the experiment that the command works on, for messages.
    pub fn subject(&self) -> String {
        match &self.command {
            CliCommand::Run { file }
            | CliCommand::Check { file }
            | CliCommand::View { file, .. }
            | CliCommand::Train { file }
            | CliCommand::Mesh { file, .. } => file.display().to_string(),
            CliCommand::Demo { name: Some(name) } | CliCommand::Init { name } => name.clone(),
            CliCommand::Demo { name: None } | CliCommand::List | CliCommand::Schema => "stiffstep".to_owned(),
        }
    }

    pub fn refuse_unused_options(&self) -> Result<()> {
        let (command, takes_out) = match self.command {
            CliCommand::Init { .. } => ("init", true),
            CliCommand::View { .. } => ("view", true),
            CliCommand::Mesh { .. } => ("mesh", false),
            CliCommand::List => ("list", false),
            CliCommand::Schema => ("schema", false),
            _ => return Ok(()),
        };
        let given = [
            ("--set", !self.set.is_empty() && command != "view"),
            ("--threads", self.threads.is_some() && command != "view"),
            ("--resume", self.resume),
            ("--shard", self.shard.is_some()),
            ("--slurm", self.slurm),
            ("--out", self.out.is_some() && !takes_out),
        ];
        given.into_iter().find(|(_, given)| *given).map_or(Ok(()), |(option, _)| {
            Err(Error::new(option, format!("`{command}` does not take this option")))
        })
    }
}
