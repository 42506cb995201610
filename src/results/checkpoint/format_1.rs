//! Format 1, which release 0.1 wrote, and its migration.
//!
//! These structs are frozen, with the field names that the files hold. Of the solvers they read only the counts. Where format 2
//! kept a layout, they use its struct.
//!
//! The format does not record its order of nodes, elements, or collision primitives, which is the model's. So a change
//! to any of those orders must keep the old one here. The fixtures in `tests/stored/format-1` fail until it does.

use super::RunLog;
use crate::bodies::fracture;
use crate::contact::{
    ActivationDistances, Contact, ContactPair, ContactSet, FrictionLag, FrictionStencil, PairKey,
};
use crate::geometry::PairKind;
use crate::model::{self, ActiveSet, History};
use crate::results::Mark;
use crate::scene::Scene;
use crate::sim::snapshot::physical::{
    Physical, StoredController, StoredCounts, StoredEnergies, StoredForces, StoredLedger, StoredPlacement,
    StoredStencilKind, StoredTip, StoredWrench,
};
use crate::sim::snapshot::{self, FileNumbering, Misfit};
use crate::solver;
use serde::Deserialize;
use std::collections::BTreeMap;

/// Plastic history was stored in batches of this many elements: each of the 10 values for all of them, in turn.
const LANES: usize = 8;

#[derive(Deserialize)]
pub struct CheckpointV1 {
    experiment: String,
    snapshot: SnapshotV1,
    course: CourseV1,
    marks: Vec<(String, Mark)>,
}

#[derive(Deserialize)]
struct CourseV1 {
    traces: TracesV1,
    stepping: f64,
    peak_gain: f64,
    first_inversion: Option<u64>,
}

/// The other traces are in `history.csv` too.
#[derive(Deserialize)]
struct TracesV1 {
    rejected: TraceV1,
}

#[derive(Deserialize)]
struct TraceV1 {
    points: Vec<[f64; 2]>,
}

#[derive(Deserialize)]
struct SnapshotV1 {
    steps: u64,
    state: StateV1,
    cracks: Option<CracksV1>,
    dt: f64,
    iterations: u64,
    residual: f64,
    ledger: LedgerV1,
    release_time: f64,
    solvers: SavedPoolV1,
    own_counts: StoredCounts,
    control: Option<(f64, [f64; 2])>,
}

#[derive(Deserialize)]
struct StateV1 {
    time: f64,
    displacement: Vec<f64>,
    velocity: Vec<f64>,
    memory: Vec<Vec<f64>>,
    last_dt: f64,
    load_factors: Vec<f64>,
    plastic: PlasticV1,
    touch: TouchV1,
    /// Under deepwarp, the displacement of the linear body. It is empty otherwise.
    unwarped: Vec<f64>,
}

#[derive(Deserialize)]
struct PlasticV1 {
    /// One for each solid or region that can yield, up to the last that has.
    slots: Option<Vec<Vec<f64>>>,
    work: f64,
}

#[derive(Deserialize)]
struct TouchV1 {
    time: f64,
    placements: Vec<StoredPlacement>,
    pairs: Vec<PairV1>,
    grips: Vec<GripV1>,
    reaches: Vec<[f64; 2]>,
    doublings: i32,
    min_gap: f64,
}

#[derive(Clone, Copy, Deserialize)]
struct KeyV1 {
    kind: StoredStencilKind,
    first: u32,
    second: u32,
}

#[derive(Deserialize)]
struct PairV1 {
    key: KeyV1,
    reach: f64,
    side: Option<f64>,
    expected: Option<f64>,
}

#[derive(Deserialize)]
struct GripV1 {
    key: KeyV1,
    weights: [f64; 4],
    normal: [f64; 3],
    slack: f64,
    pace: f64,
    trend: f64,
    freezings: u32,
    bound: f64,
    creep: f64,
    offset: [f64; 3],
    is_static: bool,
    heading: Option<[f64; 3]>,
}

#[derive(Deserialize)]
struct CracksV1 {
    tets: Vec<[u32; 4]>,
    triangles: Vec<[u32; 3]>,
    origins: Vec<u32>,
    sides: Vec<i32>,
    tips: BTreeMap<u32, StoredTip>,
    count: i32,
}

#[derive(Deserialize)]
struct LedgerV1 {
    energies: StoredEnergies,
    reactions: Vec<f64>,
    obstacles: ObstaclesV1,
    earlier: StoredForces,
    jolt: f64,
    first_potential: f64,
    first_total: f64,
    first_plastic_work: f64,
    supplied: f64,
    settling: f64,
    available: f64,
    load_strength: f64,
    reach: ReachV1,
}

#[derive(Deserialize)]
struct ObstaclesV1 {
    wrenches: [Vec<StoredWrench>; 2],
    forces: Vec<[f64; 3]>,
}

#[derive(Deserialize)]
struct ReachV1 {
    rotation: f64,
    strain: f64,
}

#[derive(Deserialize)]
struct SavedPoolV1 {
    solvers: Vec<SavedSolverV1>,
}

#[derive(Deserialize)]
struct SavedSolverV1 {
    tangent: SavedTangentV1,
    counts: StoredCounts,
}

#[derive(Deserialize)]
struct SavedTangentV1 {
    counts: StoredCounts,
}

impl CheckpointV1 {
    /// `whole` is the scene of its experiment.
    pub fn migrate(self, whole: &Scene) -> Result<super::Checkpoint, Misfit> {
        let CourseV1 { traces, stepping, peak_gain, first_inversion } = self.course;
        Ok(super::Checkpoint {
            experiment: self.experiment,
            snapshot: snapshot::Snapshot::new(self.snapshot.migrate(whole)?, None),
            log: RunLog { stepping, peak_gain, first_inversion, ..RunLog::default() },
            marks: self.marks,
            rejected: traces.rejected.points,
        })
    }
}

impl SnapshotV1 {
    fn migrate(self, whole: &Scene) -> Result<Physical, Misfit> {
        let cracks = self.cracks.map(CracksV1::migrate);
        let cracked = cracks.as_ref().map(|cracks| whole.cracked(cracks));
        let scene = cracked.as_ref().unwrap_or(whole);
        if self.state.displacement.len() != scene.model.dofs() {
            return Err(Misfit);
        }
        let numbering = FileNumbering::new(whole, scene);
        let ReachV1 { rotation, strain } = self.ledger.reach;
        let of_solvers =
            self.solvers.solvers.iter().flat_map(|solver| [solver.counts, solver.tangent.counts]);
        let counts = of_solvers.fold(solver::Counts::from(self.own_counts), |sum, own| sum + own.into());
        Ok(Physical {
            strain_peak: None,
            ringing: Vec::new(),
            turns: Vec::new(),
            subdivision: None,
            steps: self.steps,
            dt: self.dt,
            iterations: self.iterations,
            residual: self.residual,
            release_time: self.release_time,
            indicators: if self.state.unwarped.is_empty() { Vec::new() } else { vec![rotation, strain] },
            state: numbering.export_state(&self.state.migrate(scene)),
            cracks: cracks.map(|cracks| snapshot::export_cracks(whole, &cracks)),
            ledger: self.ledger.migrate(&numbering, self.release_time),
            controller: self.control.map(|(next_dt, peaks)| StoredController { next_dt, peaks }),
            counts: counts.into(),
        })
    }
}

impl StateV1 {
    fn migrate(self, scene: &Scene) -> model::State {
        let Self {
            time,
            displacement,
            velocity,
            mut memory,
            last_dt,
            load_factors,
            plastic,
            touch,
            unwarped,
        } = self;
        if !unwarped.is_empty() {
            memory.push(unwarped);
        }
        let active_set = Contact::of(&scene.model)
            .map_or_else(ActiveSet::default, |contact| ActiveSet::new(touch.migrate(contact)));
        let history = plastic.migrate(scene);
        model::State { time, displacement, velocity, memory, last_dt, load_factors, history, active_set }
    }
}

impl PlasticV1 {
    fn migrate(self, scene: &Scene) -> History {
        let mut history = History::default();
        history.dissipated = self.work;
        let parts = scene.bodies.iter().flat_map(|body| body.solid_parts());
        let can_yield = parts.filter(|part| part.properties.plasticity.is_some());
        for (part, slot) in can_yield.zip(self.slots.unwrap_or_default()).filter(|(_, slot)| !slot.is_empty())
        {
            let elements = slot.chunks_exact(10 * LANES).flat_map(|batch| {
                (0..LANES).map(move |lane| std::array::from_fn(|value| batch[value * LANES + lane]))
            });
            let values: Vec<[f64; 10]> = elements.take(part.solid.elements().count).collect();
            part.solid.import_history(&values, &mut history);
        }
        history
    }
}

impl TouchV1 {
    fn migrate(self, contact: &Contact) -> ContactSet {
        // Only the barrier's collision mesh had the bonds of strands among its triangles.
        let triangles: Vec<u32> = (0..contact.mesh.triangles.len() as u32)
            .filter(|&triangle| contact.is_barrier() || !contact.mesh.is_bond(triangle))
            .collect();
        let pair = |pair: PairV1| ContactPair {
            key: pair.key.migrate(&triangles),
            activation_distance: pair.reach,
            side: pair.side,
            expected_force: pair.expected,
        };
        let friction = |grip: GripV1| FrictionStencil {
            key: grip.key.migrate(&triangles),
            weights: grip.weights,
            normal: grip.normal.into(),
            lag: FrictionLag {
                tolerance: grip.slack,
                relaxation: grip.pace,
                last_change: grip.trend,
                updates: grip.freezings,
            },
            max_force: grip.bound,
            epsilon_v: grip.creep,
            offset: grip.offset.into(),
            anchor: Default::default(),
            is_static: grip.is_static,
            dual: grip.heading.map(Into::into),
        };
        ContactSet {
            time: self.time,
            placements: self.placements.into_iter().map(Into::into).collect(),
            pairs: self.pairs.into_iter().map(pair).collect(),
            friction: self.grips.into_iter().map(friction).collect(),
            activation: ActivationDistances::from_stored(self.reaches, 0),
            mid_edge_loads: Vec::new(),
            doublings: self.doublings,
            min_gap: self.min_gap,
        }
    }
}

impl KeyV1 {
    /// `triangles` has the present number of each stored one.
    fn migrate(self, triangles: &[u32]) -> PairKey {
        let kind = match self.kind {
            StoredStencilKind::Plane => PairKind::Plane,
            StoredStencilKind::Ball => PairKind::Ball,
            StoredStencilKind::Face => PairKind::Face,
            StoredStencilKind::Edges => PairKind::Edges,
            StoredStencilKind::Cylinder => PairKind::Cylinder,
        };
        let triangle =
            triangles.get(self.second as usize).filter(|_| matches!(kind, PairKind::Plane | PairKind::Face));
        PairKey { kind, first: self.first, second: triangle.copied().unwrap_or(self.second) }
    }
}

impl CracksV1 {
    fn migrate(self) -> fracture::Cracks {
        let Self { tets, triangles, origins, sides, tips, count } = self;
        let tip =
            |(node, StoredTip { crack, normal, offset })| (node, fracture::Tip { crack, normal, offset });
        let tips = tips.into_iter().map(tip).collect();
        fracture::Cracks {
            mid_edge_nodes: vec![None; tets.len()],
            tets,
            triangles,
            origins,
            sides,
            tips,
            count,
        }
    }
}

impl LedgerV1 {
    fn migrate(self, numbering: &FileNumbering, release_time: f64) -> StoredLedger {
        StoredLedger {
            energies: self.energies,
            first_potential: self.first_potential,
            first_total: self.first_total,
            first_plastic_work: self.first_plastic_work,
            supplied: self.supplied,
            settling: self.settling,
            available: self.available,
            jolt: self.jolt,
            load_strength: self.load_strength,
            reactions: numbering.export_reactions(&numbering.model_until(release_time), &self.reactions),
            wrenches: self.obstacles.wrenches,
            obstacle_forces: self.obstacles.forces,
            forces: StoredForces {
                elastic: numbering.export_nodal(&self.earlier.elastic),
                viscous: numbering.export_nodal(&self.earlier.viscous),
                applied: numbering.export_nodal(&self.earlier.applied),
                contact: numbering.export_nodal(&self.earlier.contact),
                ..self.earlier
            },
        }
    }
}
