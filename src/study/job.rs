//! An experiment that has been read and built, and the settings that every kind of run must check.

use crate::error::{Error, Result};
use crate::format::short;
use crate::linkage::{Assembly, Reach};
use crate::output::Progress;
use crate::registry::{IntegratorEntry, Registry};
use crate::scene::{DEFAULT_INTEGRATOR, Document, Files, Scene, SolverTable, Spec, StudyKind, StudyTable};
use crate::study::Options;
use std::path::PathBuf;
use std::time::Instant;

/// For the studies that must see past the solver's own error.
const TIGHT_TOLERANCE: f64 = 1e-10;

/// For a fit, whose search compares runs that differ by little.
const FIT_TOLERANCE: f64 = 1e-7;

pub struct Job<'a> {
    pub(super) document: Document,
    pub(super) registry: &'a Registry,
    pub(super) files: &'a Files,
    pub(super) options: &'a Options,
    /// Defaults are filled in as they are chosen, for `experiment.toml`.
    pub(super) spec: Spec,
    /// With a linkage, the scene is empty.
    pub(super) scene: Scene,
    pub(super) linkage: Option<(Assembly, Option<Reach>)>,
    pub(super) warnings: Vec<String>,
    pub(super) out: PathBuf,
    pub(super) started: Instant,
}

impl<'a> Job<'a> {
    pub fn new(
        mut document: Document,
        registry: &'a Registry,
        files: &'a Files,
        name: &str,
        options: &'a Options,
    ) -> Result<Self> {
        let started = Instant::now();
        let mut spec = Spec::read(&document)?;
        spec.title.get_or_insert_with(|| name.to_owned());
        let tightened = tighten_solver(&mut spec, &mut document)?;
        let scene = Scene::build(&spec, &document, files, registry)?;
        if let Some(contact) = scene.model.contact.as_ref().filter(|_| !spec.varies("contact.method")) {
            spec.contact.get_or_insert_default().method = Some(contact.law.method);
        }
        let linkage = spec.linkage.first().map(|(name, table)| table.build(name, &document)).transpose()?;
        let out = options.folder(name);
        let mut job = Self {
            document,
            registry,
            files,
            options,
            spec,
            scene,
            linkage,
            warnings: Vec::new(),
            out,
            started,
        };
        if let Some(name) = &job.spec.time.integrator {
            job.spec.time.integrator = Some(job.integrator("time.integrator", name)?.name);
        }
        job.scene.warnings.clone().into_iter().chain(tightened).for_each(|warning| job.warn(warning));
        Ok(job)
    }

    pub(super) fn title(&self) -> &str {
        self.spec.title.as_deref().unwrap_or_default()
    }

    pub(super) fn study(&mut self) -> &mut StudyTable {
        self.spec.study.as_mut().expect("only a study asks")
    }

    /// `key` is where the experiment names it.
    pub(super) fn integrator(&self, key: &str, name: &str) -> Result<IntegratorEntry> {
        self.registry.integrator(name, &self.scene.schemes).map_err(|cause| self.document.error(key, cause))
    }

    /// The integrator of a single run.
    pub(super) fn own_integrator(&mut self) -> Result<IntegratorEntry> {
        self.suitable_integrator().inspect(|entry| self.warn_of_unused(std::slice::from_ref(entry)))
    }

    /// The same, with no warnings yet.
    pub(super) fn suitable_integrator(&mut self) -> Result<IntegratorEntry> {
        let name = self.spec.time.integrator.get_or_insert(DEFAULT_INTEGRATOR.to_owned()).clone();
        let entry = self.integrator("time.integrator", &name)?;
        require_suitable(&entry, "time.integrator", (&self.spec, &self.scene, &self.document))?;
        Ok(entry)
    }

    /// Those that a study compares.
    pub(super) fn integrators(&mut self) -> Result<Vec<IntegratorEntry>> {
        // These say something of one integrator alone. The other studies are comparisons.
        let stands_alone = matches!(self.study().kind, StudyKind::Stability | StudyKind::Convergence);
        if self.study().integrators.is_some() || !stands_alone {
            self.ignore(&["time.integrator"], "the study runs study.integrators; name it there");
        }
        let mut every: Vec<String> = Vec::new();
        for entry in self.registry.integrators.iter().chain(&self.scene.schemes) {
            let entry = self.integrator("study", &entry.name)?;
            // A constraint method or deepwarp needs a scheme to be there, unless no other can step the scene.
            let is_wanted = (entry.rules().is_none() && entry.correction().is_none())
                || self.scene.is_inextensible()
                || self.scene.schemes.iter().any(|scheme| scheme.name == entry.name);
            let is_suitable = (self.spec.compares_contact_methods() || self.scene.suits(&entry))
                && require_suitable(&entry, "", (&self.spec, &self.scene, &self.document)).is_ok();
            every.extend((is_wanted && is_suitable && !every.contains(&entry.name)).then_some(entry.name));
        }
        // Its refusal will say why there are none.
        every.extend(every.is_empty().then(|| "xpbd".to_owned()));
        let own = self.spec.time.integrator.take().filter(|_| stands_alone).map(|name| vec![name]);
        let mut entries: Vec<IntegratorEntry> = Vec::new();
        for (index, name) in self.study().integrators.take().or(own).unwrap_or(every).iter().enumerate() {
            let key = format!("study.integrators.{index}");
            let entry = self.integrator(&key, name)?;
            require_suitable(&entry, &key, (&self.spec, &self.scene, &self.document))?;
            if entries.iter().any(|other| other.rank == entry.rank) {
                return Err(self.document.error(&key, format!("{} is listed twice", entry.name)));
            }
            entries.push(entry);
        }
        if entries.is_empty() {
            return Err(self.document.error("study.integrators", "the list is empty"));
        }
        self.study().integrators = Some(entries.iter().map(|entry| entry.name.clone()).collect());
        self.warn_of_unused(&entries);
        Ok(entries)
    }

    /// Warns of the schemes and solver settings that none of the integrators `in_use` needs, and of what those leave out.
    pub(super) fn warn_of_unused(&mut self, in_use: &[IntegratorEntry]) {
        let unused =
            self.scene.schemes.iter().filter(|scheme| in_use.iter().all(|entry| entry.name != scheme.name));
        let warnings: Vec<String> = unused
            .map(|scheme| format!("scheme.{}: it has no effect, since no run uses it", scheme.name))
            .chain(in_use.iter().flat_map(|entry| self.scene.caveats(entry)))
            .collect();
        warnings.into_iter().for_each(|warning| self.warn(warning));
        let study = self.spec.study.as_ref();
        let is_varied =
            study.is_some_and(|study| study.varied().iter().any(|(_, vary)| vary.key.starts_with("solver")));
        let always_solves = study.is_some_and(|study| {
            matches!(
                study.kind,
                StudyKind::Convergence
                    | StudyKind::Advise
                    | StudyKind::Solvers
                    | StudyKind::Fit
                    | StudyKind::Train
            )
        });
        let is_solved = always_solves
            || self.spec.is_static()
            || self.spec.time.start.is_some()
            || in_use.iter().any(IntegratorEntry::is_implicit);
        if (is_varied || self.spec.solver != SolverTable::default()) && !is_solved {
            let reason = match in_use.first().map(IntegratorEntry::rules) {
                None => "in this study",
                Some(None) if in_use[0].correction().is_some() => {
                    "on deepwarp, which takes one linear solve a step"
                }
                Some(None) => "on an explicit integrator",
                Some(Some(_)) => "on a constraint method, whose parameters go in a [scheme.NAME]",
            };
            self.warn(format!("solver: these settings have no effect {reason}"));
        }
    }

    pub(super) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            if self.options.print_warnings {
                eprintln!("warning: {warning}");
            }
            self.warnings.push(warning);
        }
    }

    /// Warns of each of `keys` that the experiment gives.
    pub(super) fn ignore(&mut self, keys: &[&str], reason: &str) {
        let given: Vec<&str> = keys.iter().copied().filter(|key| self.document.get(key).is_some()).collect();
        if !given.is_empty() {
            self.warn(format!("{}: no effect, since {reason}", given.join(", ")));
        }
    }

    pub(super) fn refuse_adaptive(&self) -> Result<()> {
        match self.spec.time.adaptive {
            Some(_) => Err(self.document.error(
                "time.adaptive",
                "this study chooses the steps itself; to compare adaptive runs, use a sweep or `compare`",
            )),
            None => Ok(()),
        }
    }

    /// For work that is not made of independent runs.
    pub(super) fn refuse_sharing(&self) -> Result<()> {
        let given = [("--shard", self.options.shard.is_some()), ("--slurm", self.options.slurm.is_some())];
        match given.into_iter().find(|(_, given)| *given) {
            Some((option, _)) => {
                Err(Error::new(option, "it is for running a study of many runs, such as a sweep"))
            }
            None => Ok(()),
        }
    }

    /// For work that is done in one piece.
    pub(super) fn refuse_resuming(&self) -> Result<()> {
        if self.options.resume {
            return Err(Error::new("--resume", "this study keeps nothing to resume from"));
        }
        self.refuse_sharing()
    }

    pub(super) fn progress(&self, label: &'static str, total: u64) -> Progress {
        Progress::new(self.options.progress, label, total)
    }
}

/// `key` is where the experiment names the `integrator`.
pub(super) fn require_suitable(
    integrator: &IntegratorEntry,
    key: &str,
    (spec, scene, document): (&Spec, &Scene, &Document),
) -> Result<()> {
    let name = &integrator.name;
    let is_spectrum = spec.study.as_ref().is_some_and(|study| study.kind == StudyKind::Spectrum);
    if integrator.correction().is_some() && (is_spectrum || spec.time.adaptive.is_some()) {
        let reason = if is_spectrum {
            "has the spectrum of backward-euler, by which it steps"
        } else {
            "keeps one factor, so it takes fixed steps; give it a `dt`"
        };
        return Err(
            document.error(if is_spectrum { key } else { "time.adaptive" }, format!("{name} {reason}"))
        );
    }
    match integrator.rules() {
        Some(_) if is_spectrum => Err(document.error(key, format!("{name} has no spectrum of its own: on a single spring projective and xpbd are backward-euler, and the other constraint methods have no stiffness"))),
        None if is_spectrum => Ok(()),
        Some(_) if spec.time.adaptive.is_some() => Err(document.error("time.adaptive", format!("{name} takes a fixed number of iterations, whose error no estimate of a step sees; give it a `dt`"))),
        _ => scene.refusal(integrator).map_or(Ok(()), |cause| Err(document.error(key, cause))),
    }
}

/// Keeps solver error from posing as the error of the steps. Returns a warning if that overrules the experiment.
fn tighten_solver(spec: &mut Spec, document: &mut Document) -> Result<Option<String>> {
    let (given, is_given) = (spec.solver.settings().tolerance, document.get("solver.tolerance").is_some());
    let needed = match &spec.study {
        Some(StudyTable { kind: StudyKind::Convergence, .. }) => TIGHT_TOLERANCE,
        Some(StudyTable { kind: StudyKind::Solvers, .. }) if !is_given => TIGHT_TOLERANCE,
        Some(StudyTable { kind: StudyKind::Fit, .. }) if !is_given => FIT_TOLERANCE,
        Some(StudyTable { kind: StudyKind::Advise, error: Some(error), .. }) => error.0 / 100.0,
        _ => given,
    };
    if needed >= given {
        return Ok(None);
    }
    spec.solver = spec.solver.with_tolerance(needed);
    document.set("solver.tolerance", needed.into(), document.place("study"))?;
    Ok(is_given.then(|| format!("solver.tolerance: this study tightens it to {}, so that solver error does not pose as time error", short(needed))))
}
