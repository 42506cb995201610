//! A model's Jacobians: their sparsity pattern, their assembly, and their products with a vector.

use super::{Jacobian, Kinematics, Model, Stencil, Structure};
use crate::linalg::{BlockMatrix, Graph, SymbolicFactor};
use std::sync::{Arc, OnceLock};

/// What follows from the terms' stencils. Each part is made on first use, and serves every run of the model.
#[derive(Clone, Default)]
pub struct Sparsity {
    graph: OnceLock<Arc<Graph>>,
    symbolic: OnceLock<Arc<SymbolicFactor>>,
    components: OnceLock<Vec<Vec<u32>>>,
}

impl Sparsity {
    /// The symbolic factor is of the free DOFs, so other pins need their own.
    pub(super) fn for_other_pins(&self) -> Self {
        Self { symbolic: OnceLock::new(), ..self.clone() }
    }
}

impl Model {
    pub fn graph(&self) -> &Arc<Graph> {
        self.sparsity.graph.get_or_init(|| {
            let nodes = self.nodes.rest.len();
            let graph =
                Graph::from_stencils(nodes, |couple| self.all_terms().for_each(|term| term.stencils(couple)));
            Arc::new(
                graph.with_parents(|visit| self.terms.iter().for_each(|term| term.mid_edge_nodes(visit))),
            )
        })
    }

    /// The graph, with the nodes of each of the constraint's `stencils` coupled too.
    pub fn graph_with(&self, stencils: &[Stencil]) -> Arc<Graph> {
        if stencils.is_empty() {
            return self.graph().clone();
        }
        Arc::new(self.graph().with_stencils(|couple| {
            for stencil in stencils {
                couple(&stencil.nodes().collect::<Vec<_>>());
            }
        }))
    }

    /// The nodes of each connected component, in order.
    pub fn components(&self) -> &[Vec<u32>] {
        self.sparsity.components.get_or_init(|| self.graph().components())
    }

    /// The symbolic factorisation of its own graph.
    pub fn symbolic_factor(&self) -> &Arc<SymbolicFactor> {
        self.sparsity.symbolic.get_or_init(|| Arc::new(SymbolicFactor::new(self.graph(), &self.free)))
    }

    /// The same for a graph from [`Self::graph_with`].
    pub fn symbolic_factor_of(&self, graph: &Graph) -> Arc<SymbolicFactor> {
        if std::ptr::eq(graph, &**self.graph()) {
            return self.symbolic_factor().clone();
        }
        Arc::new(SymbolicFactor::new(graph, &self.free))
    }

    /// Takes the graph and the symbolic factor of a `twin`, which has the same stencils and pins.
    pub fn reuse_sparsity(&self, twin: &Self) {
        self.sparsity.graph.get_or_init(|| twin.graph().clone());
        self.sparsity.symbolic.get_or_init(|| twin.symbolic_factor().clone());
    }

    /// A zero matrix that has room for the Jacobian of every term `at` some state.
    pub fn new_matrix(&self, at: Kinematics) -> BlockMatrix {
        let stencils = self.constraint_with_forces().map(|constraint| constraint.stencils(at.active_set));
        BlockMatrix::new(self.graph_with(&stencils.unwrap_or_default()))
    }

    pub fn assemble(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        matrix.clear();
        self.all_terms().for_each(|term| term.add_matrix(at, jacobian, structure, matrix));
    }

    /// The same without the constraint's terms.
    pub fn assemble_bodies(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        matrix.clear();
        for term in self.all_terms().filter(|term| !term.info().is_constraint) {
            term.add_matrix(at, jacobian, structure, matrix);
        }
    }

    /// Sets `out` to the product of the exact `jacobian` with `direction`.
    pub fn multiply(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        self.all_terms().for_each(|term| term.add_product(at, jacobian, direction, out));
    }

    /// The same with the transpose.
    pub fn multiply_transposed(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        direction: &[f64],
        out: &mut [f64],
    ) {
        out.fill(0.0);
        self.all_terms().for_each(|term| term.add_transposed_product(at, jacobian, direction, out));
    }
}
