//! An experiment, and the work that starts from one.

use crate::callbacks::{Callbacks, Methods};
use crate::errors::{InputError, OrRaise};
use crate::loss::Loss;
use crate::simulation::Simulation;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use std::path::PathBuf;
use std::sync::Arc;

/// It never changes, so threads can share it. A change makes another.
#[pyclass(frozen, module = "stiffstep._native")]
pub struct Experiment(stiffstep::Experiment);

/// As `stiffstep._experiment.RunOptions`.
#[derive(FromPyObject)]
struct RunOptions {
    out: PathBuf,
    threads: Option<usize>,
    progress: bool,
    resume: bool,
    shard: Option<(usize, usize)>,
}

/// The summary or the report of some work, the files that it wrote, and why an integrator last gave a step up.
type Outcome<'py> = (Bound<'py, PyAny>, Vec<String>, Option<String>);

impl RunOptions {
    fn prepare(
        self,
        callbacks: &Arc<Callbacks>,
        methods: Methods,
    ) -> PyResult<(stiffstep::Registry, stiffstep::Options)> {
        let (registry, mut options) = callbacks.prepare(methods, self.threads)?;
        options.out = Some(self.out);
        options.progress = self.progress;
        options.resume = self.resume;
        options.shard = self.shard;
        Ok((registry, options))
    }
}

impl Experiment {
    fn anchored(py: Python, mut experiment: stiffstep::Experiment) -> PyResult<Self> {
        experiment.anchor().or_raise(py)?;
        Ok(Self(experiment))
    }
}

#[pymethods]
impl Experiment {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Self::anchored(py, py.detach(|| stiffstep::Experiment::load(path)).or_raise(py)?)
    }

    #[staticmethod]
    fn bundled(py: Python, name: &str) -> PyResult<Self> {
        stiffstep::Experiment::bundled(name).or_raise(py).map(Self)
    }

    #[staticmethod]
    fn from_dict(py: Python, name: &str, tables: &Bound<PyAny>, folder: PathBuf) -> PyResult<Self> {
        let text = depythonize::<toml::Table>(tables)?.to_string();
        Self::anchored(py, stiffstep::Experiment::from_toml(name, &text, folder).or_raise(py)?)
    }

    #[staticmethod]
    fn from_bytes(py: Python, stored: &[u8]) -> PyResult<Self> {
        stiffstep::Experiment::from_bytes(stored).or_raise(py).map(Self)
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let tables: toml::Table =
            self.0.to_toml().parse().map_err(|error| InputError::new_err(format!("{error}")))?;
        Ok(pythonize(py, &tables)?)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    /// A `value` of `None` removes the key.
    fn with_key(&self, py: Python, key: &str, value: &Bound<PyAny>) -> PyResult<Self> {
        let mut changed = self.0.clone();
        match depythonize::<Option<toml::Value>>(value)? {
            Some(value) => changed.set(key, &value.to_string()).or_raise(py)?,
            None => changed.remove(key),
        };
        Ok(Self(changed))
    }

    fn with_file(&self, name: &str, contents: &[u8]) -> Self {
        let mut changed = self.0.clone();
        changed.supply_file(name, contents.to_vec());
        Self(changed)
    }

    fn run<'py>(&self, py: Python<'py>, methods: Methods, options: RunOptions) -> PyResult<Outcome<'py>> {
        let callbacks = Callbacks::new();
        let (registry, options) = options.prepare(&callbacks, methods)?;
        let summary = py.detach(|| self.0.run(&registry, &options)).or_raise(py)?;
        let given_up = callbacks.take_given_up().map(|exception| exception.value(py).to_string());
        Ok((pythonize(py, &summary)?, summary.files, given_up))
    }

    fn check<'py>(&self, py: Python<'py>, methods: Methods, options: RunOptions) -> PyResult<Outcome<'py>> {
        let (registry, options) = options.prepare(&Callbacks::new(), methods)?;
        let report = py.detach(|| self.0.check(&registry, &options)).or_raise(py)?;
        Ok((pythonize(py, &report)?, report.files, None))
    }

    fn simulation(&self, py: Python, methods: Methods, threads: Option<usize>) -> PyResult<Simulation> {
        let callbacks = Callbacks::new();
        let (registry, options) = callbacks.prepare(methods, threads)?;
        let simulation = py.detach(|| self.0.simulation_with(&registry, &options)).or_raise(py)?;
        Ok(Simulation::new(simulation, callbacks))
    }

    fn loss(&self, py: Python, methods: Methods, threads: Option<usize>) -> PyResult<Loss> {
        let (registry, options) = Callbacks::new().prepare(methods, threads)?;
        py.detach(|| self.0.loss(&registry, &options)).or_raise(py).map(Loss::new)
    }
}
