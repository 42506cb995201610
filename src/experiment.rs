//! Loading, changing, running and checking an experiment.

mod loss;
mod simulation;
mod storage;

pub use loss::Loss;

use crate::bundled;
use crate::config::{Registry, Spec};
use crate::error::{Error, Result, excerpt};
use crate::input::{Bytes, Document, Files};
use crate::io::read_text;
use crate::linkage::Linkage;
use crate::report::Summary;
use crate::results::Shard;
use crate::study::{self, CheckReport, Job, Options};
use indexmap::IndexMap;
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;

const MAX_EXPERIMENT_MIB: u64 = 16;

/// An experiment in TOML. Its keys are checked when it is run or checked.
#[derive(Clone)]
pub struct Experiment {
    pub(crate) name: String,
    pub(crate) document: Document,
    /// Where its meshes are; `None` for a bundled experiment.
    pub(crate) folder: Option<PathBuf>,
    /// The file that it was read from, which a run must not replace.
    pub(crate) file: Option<PathBuf>,
    /// The files that it holds in memory, by the names that its keys give them.
    supplied: IndexMap<String, Bytes>,
}

impl Experiment {
    /// Reads an experiment from a file. Its meshes are looked for relative to that file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path, MAX_EXPERIMENT_MIB)
            .map_err(|cause| Error::in_file(path, format!("cannot read the experiment: {cause}")))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            name,
            document: Document::parse(path, &text)?,
            folder: Some(path.parent().unwrap_or(Path::new("")).to_owned()),
            file: Some(path.to_owned()),
            supplied: IndexMap::new(),
        })
    }

    /// One of the experiments that `stiffstep list` names.
    pub fn bundled(name: &str) -> Result<Self> {
        let (text, name) = (bundled::experiment(name)?, name.trim_end_matches(".toml"));
        Ok(Self {
            name: name.to_owned(),
            document: Document::parse(Path::new(&format!("{name}.toml")), text)?,
            folder: None,
            file: None,
            supplied: IndexMap::new(),
        })
    }

    /// An experiment that a program has written as TOML. Its errors give its `name` and the key, and no line. Its files
    /// are looked for in `folder`.
    pub fn from_toml(name: &str, text: &str, folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            document: Document::parse(Path::new(name), text)?.without_lines(),
            folder: Some(folder.as_ref().to_owned()),
            file: None,
            supplied: IndexMap::new(),
        })
    }

    /// Its keys as they now are, with no default filled in.
    pub fn to_toml(&self) -> String {
        self.document.root().as_table().map(ToString::to_string).unwrap_or_default()
    }

    /// The default of its title, and of its results folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Has it find its files where it now would, even if the process changes its current folder.
    pub fn anchor(&mut self) -> Result<&mut Self> {
        for path in [&mut self.folder, &mut self.file].into_iter().flatten() {
            *path = absolute(Path::new(".").join(&path)).map_err(|error| Error::in_file(path, error))?;
        }
        Ok(self)
    }

    /// Has the keys that name the file `name` read these `contents`, and nothing on disk. A run copies them into its
    /// results folder, as it does any input.
    pub fn supply_file(&mut self, name: &str, contents: Vec<u8>) -> &mut Self {
        self.supplied.insert(name.to_owned(), Arc::new(contents));
        self
    }

    /// Removes a dotted `key`, or a whole table. It does nothing if there is none.
    pub fn remove(&mut self, key: &str) -> &mut Self {
        self.document.remove(key);
        self
    }

    pub(crate) fn files(&self) -> Files {
        Files::with_supplied(self.folder.clone(), self.supplied.clone())
    }

    /// Sets a dotted `key` to `value`, as `--set` does. The value is TOML, and a bare word is a string.
    pub fn set(&mut self, key: &str, value: &str) -> Result<&mut Self> {
        let (key, text) = (key.trim(), value.trim());
        let origin = format!("--set {key}={}", excerpt(text));
        let value = match text.parse::<toml::Value>() {
            Ok(toml::Value::Datetime(_)) => text.into(),
            Ok(value) => value,
            Err(error) if text.starts_with(['[', '{', '"', '\'']) => {
                return Err(Error::new(origin, format!("the value is not valid TOML: {}", error.message())));
            }
            // TOML does not allow numbers such as .5 and 1.e9, but people type them.
            Err(_) => text.parse::<f64>().map_or_else(|_| text.into(), toml::Value::Float),
        };
        Spec::set(&mut self.document, key, value, origin)?;
        Ok(self)
    }

    /// Runs the simulation, or the study that the experiment names, and writes its results.
    ///
    /// A run that diverges or does not converge is not an error: see [`Summary::status`].
    pub fn run(&self, registry: &Registry, options: &Options) -> Result<Summary> {
        self.with_job(registry, options, study::run)
    }

    /// Checks every force and Jacobian against finite differences, and writes a table and a plot.
    pub fn check(&self, registry: &Registry, options: &Options) -> Result<CheckReport> {
        self.with_job(registry, options, study::check)
    }

    /// Its `[linkage.NAME]` as drawn, to turn, drag and resize. No study is run, and nothing is written.
    pub fn linkage(&self) -> Result<Linkage> {
        let spec = study::read_spec(&self.document)?;
        let (name, table) =
            spec.linkage.first().ok_or_else(|| self.document.error("", "it has no [linkage.NAME]"))?;
        let mut assembly = table.build(name, &self.document)?.0;
        let unaligned =
            |_| self.document.error(&format!("linkage.{name}.angles"), "it cannot be assembled with these");
        assembly.align().map_err(unaligned).map(|()| Linkage(assembly))
    }

    /// The experiment, with a `train` study if it has no study.
    pub(crate) fn for_training(mut self) -> Result<Self> {
        match self.document.get("study.kind").map(toml::Value::as_str) {
            None => self.document.set(
                "study.kind",
                study::TRAINING_KIND.into(),
                "the command `train`".to_owned(),
            )?,
            Some(Some(study::TRAINING_KIND)) => {}
            Some(_) => {
                return Err(self
                    .document
                    .error("study.kind", "`stiffstep train` needs kind = \"train\", or no study"));
            }
        }
        Ok(self)
    }

    fn with_job<T: Send>(
        &self,
        registry: &Registry,
        options: &Options,
        work: fn(Job) -> Result<T>,
    ) -> Result<T> {
        let pool = options.pool()?;
        if let Some((index, count)) =
            options.shard.filter(|&(index, count)| index >= count || count > Shard::MOST)
        {
            return Err(Error::new(
                format_args!("--shard {index}/{count}"),
                format!("K counts from 0, and must be below N, which is at most {}", Shard::MOST),
            ));
        }
        let files = self.files();
        pool.run(|| {
            let registry = registry.with_module(&self.document, &files)?;
            let mut job = Job::new(self.document.clone(), &registry, &files, &self.name, options)?;
            job.source = self.file.as_deref();
            work(job)
        })
    }
}
