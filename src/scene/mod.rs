//! From an experiment's TOML to a model. Each table has a file here, which reads, checks and builds it.

mod body;
mod builder;
mod cloth;
mod contact;
mod contact_method;
mod cracked;
mod document;
mod fabric;
mod files;
mod fitness;
mod inelastic;
mod linkage;
mod load;
mod motion;
mod network;
mod obstacle;
mod output;
mod parameters;
mod pin;
mod probe;
mod range;
mod region;
mod scheme;
mod selection;
mod series;
mod solid;
mod spec;
mod start;
mod strand;
mod study;
mod time;
mod values;
mod varying;
mod warping;

pub use body::Body;
pub use document::{Document, lookup};
pub use files::{Files, read_text};
pub use output::{Coloring, FrameFormat, Video};
pub use probe::Probe;
pub use range::{Numbers, as_number};
pub use series::{Columns, Series, read_columns, read_series};
pub use spec::{FORMAT, Spec};
pub use study::{Reduce, SearchMethod, StudyKind, StudyTable, Subject, Vary};
pub use time::{Critical, DEFAULT_INTEGRATOR, ENSEMBLE_INTEGRATOR, Pace, Schedule, SolverTable, StepSize};
pub use values::{Count, Fraction, Index, Pair, Positive};

use crate::constraint::Enclosure;
use crate::error::Result;
use crate::integrate::{System, first_equilibrium};
use crate::model::{FastestMode, Kinematics, Model, Nodes, Pin, Ramp, Side, State};
use crate::newton::{Settings, SolveFailure};
use crate::registry::{IntegratorEntry, Registry};
use crate::solid::{Solid, Survey};
use builder::Builder;
use load::Applied;
use std::sync::{Arc, OnceLock};

/// Everything that a run needs but the choice of its integrator and its steps.
pub struct Scene {
    pub model: Arc<Model>,
    pub bodies: Vec<Body>,
    pub probes: Vec<Probe>,
    pub schemes: Vec<IntegratorEntry>,
    pub settings: Settings,
    /// Whether its runs are equilibria.
    pub is_static: bool,
    pub warnings: Vec<String>,
    /// What was in touch at the start, and has been moved apart.
    pub parted: Option<String>,
    /// What the model's loads were made from.
    applied: Vec<Applied>,
    /// The bodies as they are placed and started, with their pins in place unless an equilibrium is to be found from there.
    placed: State,
    /// Where runs start from equilibrium, that state.
    equilibrium: Option<OnceLock<Result<State, SolveFailure>>>,
    fastest_mode: OnceLock<FastestMode>,
}

impl Scene {
    pub fn build(spec: &Spec, document: &Document, files: &Files, registry: &Registry) -> Result<Self> {
        let mut builder = Builder {
            document,
            registry,
            files,
            elements_left: solid::elements_left(&spec.solid, document)?,
            horizon: if spec.is_static() { Some(1.0) } else { spec.time.horizon() },
            starts_in_equilibrium: spec.is_static() || spec.time.start.is_some(),
            default_ramp: if spec.is_static() {
                Ramp::Keys(vec![[0.0; 2], [1.0; 2]])
            } else {
                Ramp::Constant
            },
            nodes: Nodes::default(),
            displacement: Vec::new(),
            velocity: Vec::new(),
            started: Vec::new(),
            applied: Vec::new(),
            plastic_solids: 0,
            warnings: spec
                .unused_parameters
                .iter()
                .map(|name| format!("parameters.{name}: no formula uses it"))
                .collect(),
        };
        let (mut schemes, mut bodies) = (Vec::new(), Vec::new());
        for (name, table) in &spec.scheme {
            schemes.push(table.build(name, &schemes, &mut builder)?);
        }
        for (name, table) in &spec.solid {
            bodies.push(table.build(name, &mut builder)?);
        }
        for (name, table) in &spec.cloth {
            bodies.push(table.build(name, &mut builder)?);
        }
        for (name, table) in &spec.strand {
            bodies.push(table.build(name, &mut builder)?);
        }
        for (name, table) in &spec.network {
            bodies.push(table.build(name, &mut builder)?);
        }
        spec.refuse_inextensible(&bodies, document)?;
        let pins = pin::build_pins(&spec.pin, &mut builder, &bodies)?;
        let mut applied = vec![Applied::gravity(spec.gravity.get(), &builder)];
        applied.append(&mut builder.applied);
        for (name, table) in &spec.load {
            applied.push(table.build(name, &mut builder, &bodies)?);
        }
        let probes = spec
            .probe
            .iter()
            .map(|(name, table)| table.build(name, &mut builder, &bodies))
            .collect::<Result<_>>()?;
        let contact = contact::Plan::new(spec, &schemes, &bodies, &mut builder)?;
        let Builder { nodes, displacement, velocity, started, mut warnings, starts_in_equilibrium, .. } =
            builder;
        let (terms, loads) =
            (bodies.iter().flat_map(|body| body.terms(&nodes)).collect(), load::loads(&applied, &nodes));
        let model = Model::new(nodes, terms, loads, pins);
        let model = Arc::new(match contact {
            Some(contact) => contact.add_to(model, &bodies, &velocity),
            None => model,
        });
        let mut placed = State { displacement, velocity, ..State::default() };
        if spec.is_static() && placed.velocity.iter().any(|&speed| speed != 0.0) {
            warnings.push("study: `velocity` and `spin` have no effect on an equilibrium".to_owned());
        }
        model.apply_pins(&mut placed, Side::After);
        if spec.is_static() {
            placed.velocity.fill(0.0);
        }
        let is_loaded = model
            .load_factors(0.0, Side::Before)
            .chain(placed.displacement.iter().copied())
            .any(|value| value != 0.0);
        let equilibrium = (starts_in_equilibrium && is_loaded).then(OnceLock::new);
        if equilibrium.is_some() {
            placed.displacement.fill(0.0);
        }
        let mut scene = Self {
            model,
            bodies,
            probes,
            schemes,
            settings: spec.settings(),
            is_static: spec.is_static(),
            warnings,
            parted: None,
            applied,
            placed,
            equilibrium,
            fastest_mode: OnceLock::new(),
        };
        if started.is_empty() {
            scene.refuse_inverted_start(document)?;
        }
        started.iter().try_for_each(|(key, name)| scene.require_finite_start(key, name, document))?;
        scene.begin_contact(document)?;
        Ok(scene)
    }

    /// The state at time 0, before any equilibrium is found.
    pub fn placed(&self) -> &State {
        &self.placed
    }

    /// The state at time 0.
    pub fn start(&self) -> Result<&State, SolveFailure> {
        let Some(equilibrium) = &self.equilibrium else {
            return Ok(&self.placed);
        };
        let solve = || {
            let (displacement, touch) = (self.placed.displacement.clone(), self.placed.touch.clone());
            let unloaded = State { displacement, touch, ..self.model.unloaded() };
            let mut state = first_equilibrium(&mut System::new(&self.model, self.settings, true), unloaded)?;
            state.plastic.work = 0.0;
            Ok(State { velocity: self.placed.velocity.clone(), ..state })
        };
        equilibrium.get_or_init(solve).as_ref().map_err(|failure| *failure)
    }

    pub fn starts_in_equilibrium(&self) -> bool {
        self.equilibrium.is_some()
    }

    pub fn fastest_mode(&self) -> FastestMode {
        *self.fastest_mode.get_or_init(|| self.model.fastest_mode())
    }

    pub fn solids(&self) -> impl Iterator<Item = &Arc<dyn Solid>> {
        self.bodies.iter().flat_map(|body| &body.solids)
    }

    pub fn survey(&self, at: Kinematics) -> Survey {
        self.solids().map(|solid| solid.survey(at)).fold(Survey::default(), Survey::merge)
    }

    /// For the body `name`, of the table `key`.
    fn require_finite_start(&self, key: &str, name: &str, document: &Document) -> Result<()> {
        let body = self.bodies.iter().find(|body| body.name == name).expect("it was built");
        let mut forces = vec![0.0; self.model.unknowns()];
        let energy: f64 = body
            .terms(&self.model.nodes)
            .iter()
            .map(|term| term.add_forces(self.placed.kinematics(), &mut forces))
            .sum();
        if (energy + forces.iter().sum::<f64>()).is_finite() {
            return Ok(());
        }
        let cause = if body.solids.is_empty() {
            "it leaves a bond with no length, and so with no direction"
        } else {
            "the energy there is not finite; `neo-hookean` needs invertible = true to start flat or inside out"
        };
        Err(document.error(&format!("{key}.start"), cause))
    }

    /// A pin whose first key is not the rest position starts away from the body.
    fn refuse_inverted_start(&self, document: &Document) -> Result<()> {
        let is_displaced =
            |pin: &&Pin| pin.held.iter().any(|&unknown| self.placed.displacement[unknown] != 0.0);
        match self.model.pins.iter().find(is_displaced).filter(|_| self.equilibrium.is_none()) {
            Some(pin) if self.survey(self.placed.kinematics()).inverted > 0 => Err(document.error(
                &format!("pin.{}.move", pin.name),
                "at time 0 the pin is already so far from its rest position that elements are inside out; start with the key { time = 0 }, or set time.start = \"static\"",
            )),
            _ => Ok(()),
        }
    }

    pub fn has_solids(&self) -> bool {
        self.bodies.iter().any(|body| !body.solids.is_empty())
    }

    pub fn has_bonds(&self) -> bool {
        self.bodies.iter().any(|body| body.springs.is_some())
    }

    pub fn has_strands(&self) -> bool {
        self.bodies.iter().any(|body| body.kind == "strand")
    }

    pub fn is_inextensible(&self) -> bool {
        self.bodies.iter().any(Body::is_inextensible)
    }

    /// The closed parts of its cloths.
    pub fn enclosures(&self) -> impl Iterator<Item = &Enclosure> {
        self.bodies.iter().flat_map(|body| &body.cloth).flat_map(|cloth| &cloth.enclosures)
    }

    /// The largest |l / l₀ − 1| of any bond.
    pub fn max_strain(&self, displacement: &[f64]) -> Option<f64> {
        let springs = self.bodies.iter().flat_map(|body| &body.springs);
        springs.flat_map(|springs| springs.strains(displacement)).map(f64::abs).reduce(f64::max)
    }

    pub fn elements(&self) -> usize {
        self.bodies.iter().map(Body::elements).sum()
    }

    pub fn min_edge(&self) -> f64 {
        self.bodies.iter().map(|body| body.min_edge).fold(f64::INFINITY, f64::min)
    }
}
