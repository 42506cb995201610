//! The memory that a scene and one run of it need. It is checked from counts before the bodies are built, and where
//! that leaves a doubt, again from the symbolic factor before any matrix is.

use super::size::{BodySize, fill_per_node};
use crate::error::Result;
use crate::input::Document;
use crate::machine::require_memory;
use crate::model::Model;
use crate::solver::LinearMethod;

/// In bytes for each node: a run's states and forces; the vectors of Newton's method; and those of projective dynamics.
const STATE: f64 = 330.0;
const NEWTON_VECTORS: f64 = 1400.0;
const PROJECTIVE_VECTORS: f64 = 800.0;

/// In bytes for each element that is a constraint, and for each facet that can collide.
const CONSTRAINT: f64 = 150.0;
const FACET: f64 = 450.0;

/// In bytes: a block of the matrix with its index.
const BLOCK: f64 = 76.0;

/// In bytes for each entry of a factor: 16 bits with the fronts that make it, and double precision.
const ROUNDED_ENTRY: f64 = 2.2;
const DOUBLE_ENTRY: f64 = 8.0;

/// Multigrid's levels, and the matrix itself, as a multiple of that.
const MULTIGRID: f64 = 3.0;

/// The fill of a grid is known to within this factor.
const FILL_DOUBT: f64 = 1.3;

/// What a run solves.
#[derive(Clone, Copy, PartialEq)]
pub enum Solves {
    /// Constraints, one at a time.
    Sweeps,
    /// One scalar matrix for all three axes.
    ConstantMatrix,
    Newton(LinearMethod),
    Modes,
}

/// What an experiment does with its bodies.
#[derive(Clone, Default)]
pub struct Workload {
    /// Of each of its methods but the explicit ones. They run one after another.
    pub solves: Vec<Solves>,
    pub has_contact: bool,
    /// Each has a byte for every node.
    pub loads: usize,
    pub estimates_mesh_error: bool,
    /// In bytes, for drawing a video.
    pub video: f64,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub scene: f64,
    pub run: f64,
}

impl Footprint {
    pub fn total(self) -> f64 {
        self.scene + self.run
    }
}

impl Solves {
    /// `doubt` is the factor by which the true fill may exceed that of `size`.
    fn bytes(self, size: &BodySize, doubt: f64) -> f64 {
        let (matrix, entries) = (BLOCK * size.couplings, 9.0 * size.fill);
        match self {
            Self::Sweeps => CONSTRAINT * size.elements,
            Self::ConstantMatrix => {
                CONSTRAINT * size.elements + PROJECTIVE_VECTORS * size.nodes + DOUBLE_ENTRY * size.fill
            }
            Self::Modes => matrix + DOUBLE_ENTRY * entries,
            Self::Newton(method) => {
                let linear = match method.in_model_of(size.nodes as usize, || (doubt * entries) as usize) {
                    LinearMethod::Auto => matrix + ROUNDED_ENTRY * entries,
                    LinearMethod::Cholesky => 2.0 * matrix + DOUBLE_ENTRY * entries,
                    // What an added solver keeps is unknown, and the copy that it gets takes about as much as the levels.
                    LinearMethod::Cg | LinearMethod::Multigrid | LinearMethod::Added => MULTIGRID * matrix,
                };
                NEWTON_VECTORS * size.nodes + linear
            }
        }
    }

    /// Whether it will make the model's symbolic factor in any case.
    fn analyses(self, nodes: usize) -> bool {
        match self {
            Self::Sweeps | Self::ConstantMatrix => false,
            Self::Modes => true,
            Self::Newton(method) => {
                matches!(method.in_model_of(nodes, || 0), LinearMethod::Auto | LinearMethod::Cholesky)
            }
        }
    }
}

/// The bodies that have been counted so far.
#[derive(Default)]
pub struct MemoryBudget {
    pub workload: Workload,
    size: BodySize,
    /// The bytes of the largest body, and the dotted key that makes it so large.
    largest: (f64, String),
}

impl MemoryBudget {
    pub fn add(&mut self, size: BodySize, key: String) {
        self.size += size;
        if size.built > self.largest.0 {
            self.largest = (size.built, key);
        }
    }

    /// Fails unless the bodies so far fit in memory, with a run of them.
    pub fn require(&self, document: &Document) -> Result<()> {
        self.require_for(&self.size, FILL_DOUBT, document).map(drop)
    }

    /// The same for their `model`.
    pub fn confirm(&self, model: &Model, document: &Document) -> Result<Footprint> {
        let nodes = model.nodes.rest.len();
        let mut size = BodySize { nodes: nodes as f64, ..self.size };
        // No mesh fills in more than a few times what a cube does.
        let bulky = BodySize { fill: 3.0 * size.nodes * fill_per_node([size.nodes.cbrt(); 3]), ..size };
        let is_in_doubt = require_memory(self.footprint(&bulky, 0.0).total()).is_err();
        if is_in_doubt && self.workload.solves.iter().any(|solves| solves.analyses(nodes)) {
            size.couplings = model.graph().start(nodes) as f64;
            size.fill = model.symbolic_factor().entries() as f64 / 9.0;
        }
        self.require_for(&size, 1.0, document)
    }

    fn require_for(&self, size: &BodySize, doubt: f64, document: &Document) -> Result<Footprint> {
        let footprint = self.footprint(size, doubt);
        let key =
            if self.workload.video > footprint.total() / 2.0 { "output.video.size" } else { &self.largest.1 };
        require_memory(footprint.total())
            .map(|()| footprint)
            .map_err(|shortage| document.error(key, format!("a run of this scene {shortage}")))
    }

    fn footprint(&self, size: &BodySize, doubt: f64) -> Footprint {
        let Workload { solves, has_contact, estimates_mesh_error, video, loads } = &self.workload;
        let solver = solves.iter().map(|solves| solves.bytes(size, doubt)).fold(0.0, f64::max);
        let contact = if *has_contact { FACET * size.facets } else { 0.0 };
        let enrichment = if *estimates_mesh_error { size.enrichment } else { 0.0 };
        Footprint {
            scene: size.built + *loads as f64 * size.nodes,
            run: STATE * size.nodes + solver + contact + enrichment.max(*video),
        }
    }
}
