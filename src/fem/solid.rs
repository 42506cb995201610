//! The force term of a constitutive law on a set of elements.

use super::batch::{BATCHES_PER_TASK, BatchRun, HistoryBatch, NodalRun, TensorBatch};
use super::compiled::CompiledLaw;
use super::definition::{BuiltinMaterial, Plasticity, SolidDefinition};
use super::dilatation::capped;
use super::elements::Elements;
use super::kernels::{CHUNK, Commits, PointStrains, PointTangents, TensorBuffer, ViscousWork, set_rotations};
use super::law::{Seeds, Viscous};
use super::material::Moduli;
use super::nodal::SolidAtNodes;
use super::plasticity::FlowRule;
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, WIDTH, parallel};
use crate::model::{
    Differentiable, DiscreteGradient, History, Jacobian, Kinematics, NodalKernel, State, Structure, Term,
    TermInfo, TermKind,
};
use std::ops::Range;
use std::sync::Arc;

/// The elasticity or the viscosity of those elements of a body that are of one material.
#[derive(Clone)]
pub struct Solid {
    name: String,
    material: String,
    builtin: Option<BuiltinMaterial>,
    /// The values of the material's own keys.
    own_constants: Vec<f64>,
    elements: Arc<Elements>,
    pub(super) law: CompiledLaw,
    plasticity: Option<Plasticity>,
}

/// Room for the strains of one pass.
pub(super) struct StrainBuffer {
    gradients: TensorBuffer,
    rates: TensorBuffer,
}

impl StrainBuffer {
    pub const EMPTY: Self = Self { gradients: [TensorBatch::ZERO; CHUNK], rates: [TensorBatch::ZERO; CHUNK] };
}

impl Solid {
    pub(super) fn new(definition: SolidDefinition, law: CompiledLaw) -> Self {
        let SolidDefinition { name, material, elements, plasticity, .. } = definition;
        Self {
            name,
            material,
            builtin: None,
            own_constants: Vec::new(),
            elements: Arc::new(elements),
            law,
            plasticity,
        }
    }

    pub(super) fn with_builtin(self, builtin: BuiltinMaterial) -> Self {
        Self { builtin: Some(builtin), ..self }
    }

    pub(super) fn with_own_constants(self, own_constants: Vec<f64>) -> Self {
        Self { own_constants, ..self }
    }

    pub fn elements(&self) -> &Elements {
        &self.elements
    }

    /// The moduli with which the material answers small strains, or their rates.
    pub fn moduli(&self) -> Moduli {
        self.law.moduli
    }

    /// Those of them that act at the quadrature points. The rest of λ acts on each element's mean dilatation.
    pub fn point_moduli(&self) -> Moduli {
        let capped = capped(self.law.moduli, self.elements.kind());
        capped.filter(|_| self.law.has_mean_dilatation()).unwrap_or(self.law.moduli)
    }

    /// Whether its stress acts on the rest shape, and does not turn with the body.
    pub fn is_small_strain(&self) -> bool {
        self.law.is_small_strain
    }

    /// The material's name, for messages.
    pub fn material(&self) -> &str {
        &self.material
    }

    pub(super) fn flow_rule(&self) -> Option<FlowRule> {
        self.plasticity.map(|plasticity| plasticity.rule)
    }

    pub fn builtin(&self) -> Option<BuiltinMaterial> {
        self.builtin
    }

    /// The same solid on the same `elements`, joined by other nodes.
    pub fn rejoined(&self, elements: Elements) -> Arc<Self> {
        Arc::new(Self { elements: Arc::new(elements), ..self.clone() })
    }

    /// The term for strain-rate viscosity `phi` (bulk-like) and `psi` (shear) in this solid.
    pub fn viscosity(&self, name: String, phi: f64, psi: f64) -> Arc<dyn Term> {
        let law = Viscous { moduli: Moduli { lambda: phi, mu: psi }, small_strain: self.law.is_small_strain };
        let law = CompiledLaw::viscous(law, self.elements.kind());
        Arc::new(Self { name, law, plasticity: None, own_constants: Vec::new(), ..self.clone() })
    }

    /// Where the [`History`] keeps its plastic state, if it can yield.
    pub fn history_slot(&self) -> Option<usize> {
        self.plasticity.map(|plasticity| plasticity.slot)
    }

    /// The plastic state at each quadrature point of each element in turn: its tensor by rows, then its equivalent
    /// strain. It is empty until something has yielded.
    pub fn export_history(&self, history: &History) -> Vec<[f64; 10]> {
        let batches = self.history_batches(history);
        if batches.is_empty() {
            return Vec::new();
        }
        self.history_places().map(|(batch, lane)| batches[batch].map(|row| row[lane])).collect()
    }

    /// The inverse of [`Self::export_history`].
    pub fn import_history(&self, points: &[[f64; 10]], history: &mut History) {
        let places = self.history_places().map(|(batch, lane)| WIDTH * batch + lane);
        self.write_history(&places.zip(points.iter().copied()).collect::<Vec<_>>(), history);
    }

    /// The point batch and the lane of each quadrature point of each element in turn.
    fn history_places(&self) -> impl Iterator<Item = (usize, usize)> {
        let points = self.elements.points_per_element();
        let of_element = move |element: usize| {
            (0..points).map(move |point| (element / WIDTH * points + point, element % WIDTH))
        };
        (0..self.elements.count).flat_map(of_element)
    }

    fn history_batches<'a>(&self, history: &'a History) -> &'a [HistoryBatch] {
        self.plasticity.map_or(&[], |plasticity| bytemuck::cast_slice(history.values(plasticity.slot)))
    }

    fn write_history(&self, changes: &[(usize, [f64; 10])], history: &mut History) {
        let Some(plasticity) = self.plasticity.filter(|_| !changes.is_empty()) else { return };
        let length = self.elements.batches.points.len() * size_of::<HistoryBatch>() / size_of::<f64>();
        let batches: &mut [HistoryBatch] =
            bytemuck::cast_slice_mut(history.values_mut(plasticity.slot, length));
        for &(place, values) in changes {
            for (row, value) in batches[place / WIDTH].iter_mut().zip(values) {
                row[place % WIDTH] = value;
            }
        }
    }

    /// All the elements, with their history at `at`.
    pub(super) fn run<'a>(&'a self, at: Kinematics<'a>) -> BatchRun<'a> {
        let history = self.history_batches(at.history);
        BatchRun { history, is_multiplicative: !self.law.is_additive, ..self.elements.run() }
    }

    /// Gathers the strains of a `chunk` that fits the `buffer`.
    pub(super) fn strains<'a>(
        &self,
        chunk: BatchRun<'a>,
        at: Kinematics,
        buffer: &'a mut StrainBuffer,
    ) -> PointStrains<'a> {
        self.elements.kernels.displacement_gradients(chunk, at.displacement, &mut buffer.gradients);
        if self.law.is_dissipative {
            self.elements.kernels.gradients(chunk, at.velocity, &mut buffer.rates);
        }
        PointStrains { run: chunk, gradients: &buffer.gradients, rates: &buffer.rates }
    }

    fn add_forces_in_passes(&self, run: BatchRun, at: Kinematics, mut out: NodalRun) -> f64 {
        let (mut buffer, mut stresses) = (StrainBuffer::EMPTY, [TensorBatch::ZERO; CHUNK]);
        let mut potential = 0.0;
        for chunk in run.chunks(CHUNK) {
            potential += self.law.respond(self.strains(chunk, at, &mut buffer), &mut stresses);
            self.elements.kernels.add_divergences(chunk, -1.0, &stresses, &mut out);
        }
        potential
    }

    /// In J: the energy of the elements' mean dilatations.
    fn volumetric_energy(&self, at: Kinematics) -> f64 {
        let energy = |run: BatchRun| {
            let mut buffer = StrainBuffer::EMPTY;
            let of_chunk =
                |chunk| self.law.dilated(self.strains(chunk, at, &mut buffer)).map(|own| own.energy());
            run.chunks(CHUNK).map_while(of_chunk).sum()
        };
        self.run(at).reduce(&energy, |a, b| a + b)
    }

    fn multiply(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        is_transposed: bool,
        direction: &[f64],
        out: &mut [f64],
    ) {
        let structure = if is_transposed { Structure::Symmetric } else { Structure::Exact };
        let seeds = Seeds::new(jacobian, structure, self.law.is_dissipative);
        self.elements.scatter(self.run(at), out, &|run, mut out| {
            let (mut buffer, mut changes) = (StrainBuffer::EMPTY, [TensorBatch::ZERO; CHUNK]);
            for chunk in run.chunks(CHUNK) {
                let strains = self.strains(chunk, at, &mut buffer);
                self.elements.kernels.gradients(chunk, direction, &mut changes);
                self.law.differentiate(strains, seeds, is_transposed, &mut changes);
                self.elements.kernels.add_divergences(chunk, 1.0, &changes, &mut out);
            }
            0.0
        });
    }

    /// Whether its stiffness turns with the body.
    fn is_corotating(&self) -> bool {
        !self.law.is_dissipative && !self.law.is_small_strain
    }
}

impl Term for Solid {
    fn info(&self) -> TermInfo<'_> {
        let kind = if self.law.is_dissipative { TermKind::Dissipative } else { TermKind::Conservative };
        TermInfo {
            has_history: self.plasticity.is_some(),
            is_approximate: self.law.is_approximate,
            is_linearised: self.is_small_strain(),
            ..TermInfo::internal(&self.name, kind)
        }
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.elements.connectivity().for_each(couple);
    }

    fn mid_edge_nodes(&self, visit: &mut dyn FnMut(u32, [u32; 2])) {
        for nodes in self.elements.connectivity() {
            for (&node, ends) in nodes[4..].iter().zip(self.elements.kind().mid_edge_nodes()) {
                visit(node, ends.map(|end| nodes[end]));
            }
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.elements.scatter(self.run(at), forces, &|run, out| match &self.law.fused_forces {
            Some(kernel) => kernel(run, at, out),
            None => self.add_forces_in_passes(run, at, out),
        })
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let seeds = Seeds::new(jacobian, structure, self.law.is_dissipative);
        let project = !self.law.is_dissipative && structure == Structure::Semidefinite;
        matrix.fill_slabs(&self.elements.slabs, &|batches, mut columns| {
            let run = self.run(at).part(batches);
            let mut buffer = StrainBuffer::EMPTY;
            // A tangent is nine times as large as a strain, so these go one batch of elements at a time.
            let mut tangents = vec![[TensorBatch::ZERO; 9]; run.points_per_element()];
            let mut scratch = tangents.clone();
            for chunk in run.chunks(1) {
                let strains = self.strains(chunk, at, &mut buffer);
                self.law.kernels.tangents(strains, seeds, &mut tangents);
                let coupling = self.law.dilated(strains).map(|dilated| {
                    dilated.add_tangents(seeds, &mut scratch, &mut tangents);
                    dilated.coupling(seeds, project)
                });
                let tangents = PointTangents { tangents: &tangents, project, coupling: coupling.as_ref() };
                self.elements.kernels.add_stiffness(chunk, tangents, &mut columns);
            }
        });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.multiply(at, jacobian, false, direction, out);
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.multiply(at, jacobian, true, direction, out);
    }

    fn at_nodes(&self, nodes: &[u32]) -> Option<NodalKernel> {
        let mut part = SolidAtNodes::new(self, nodes);
        Some(Box::new(move |at, jacobian, responses| part.add_responses(at, jacobian, responses)))
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        if !self.law.is_dissipative {
            return 0.0;
        }
        let (kind, moduli) = (self.elements.kind(), self.point_moduli());
        let law = Viscous { moduli, small_strain: self.law.is_small_strain };
        let mean_viscosity = self.law.moduli.lambda - moduli.lambda;
        let work = |run: BatchRun| ViscousWork { law, mean_viscosity, run, ends: [from, to] }.total(kind);
        self.run(from).reduce(&work, |a, b| a + b)
    }

    fn commit(&self, state: &mut State) -> f64 {
        let Some(Plasticity { rule, .. }) = self.plasticity else { return 0.0 };
        let (at, dt) = (state.kinematics(), state.last_dt);
        let commit = |run: BatchRun| {
            let (mut buffer, mut commits) = (StrainBuffer::EMPTY, Commits::default());
            for chunk in run.chunks(CHUNK) {
                self.law.kernels.commit(self.strains(chunk, at, &mut buffer), rule, dt, &mut commits);
            }
            commits
        };
        let commits = self.run(at).reduce(&commit, Commits::merge);
        // Only creep changes the volume, and so the energy of the mean dilatation.
        let swells = matches!(rule, FlowRule::Creep(_)) && !commits.changes.is_empty();
        let volumetric =
            |state: &State| if swells { self.volumetric_energy(state.kinematics()) } else { 0.0 };
        let before = volumetric(state);
        self.write_history(&commits.changes, &mut state.history);
        commits.work + (before - volumetric(state))
    }

    fn energy_scale(&self) -> f64 {
        let Moduli { lambda, mu } = self.law.moduli;
        if self.law.is_dissipative { 0.0 } else { (lambda.abs() + 2.0 * mu) * self.elements.volume }
    }

    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        let Elements { nodes, representatives, arch, .. } = &*self.elements;
        if !self.is_corotating() || representatives.count == 0 {
            return;
        }
        let tasks = rotations[nodes.clone()].chunks_mut(WIDTH * BATCHES_PER_TASK).enumerate();
        parallel::for_each(tasks, |(task, rotations)| {
            let first = task * BATCHES_PER_TASK;
            let run = representatives.run(*arch).part(first..first + rotations.len().div_ceil(WIDTH));
            set_rotations(run, displacement, rotations);
        });
    }

    fn tangled_nodes(&self, at: Kinematics) -> Option<Range<usize>> {
        (self.is_corotating() && self.summary(at.into()).inverted > 0).then(|| self.elements.nodes.clone())
    }

    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        if self.law.is_dissipative { None } else { Some(self) }
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Solid {
    fn constants(&self) -> Vec<f64> {
        [&[self.law.moduli.lambda, self.law.moduli.mu], &self.own_constants[..]].concat()
    }
}
