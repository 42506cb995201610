//! Reference elements: shape functions on the unit tetrahedron, with a quadrature rule and a mass matrix.

mod curved_mass;
mod linear;
mod quadratic;

pub use curved_mass::MassQuadrature;
pub use linear::LinearTetrahedron;

use crate::math::Real;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};

/// Declares [`ElementKind`], with a variant for each element.
macro_rules! elements {
    ($($(#[$attribute:meta])* $kind:ident => $element:ty,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum ElementKind {
            $($(#[$attribute])* $kind,)*
        }

        impl ElementKind {
            pub(super) fn dispatch<T: ElementTask>(self, task: T) -> T::Output {
                match self {
                    $(Self::$kind => task.run::<$element>(),)*
                }
            }

            /// The two corners between which each node past the fourth lies.
            pub fn mid_edge_nodes(self) -> &'static [[usize; 2]] {
                match self {
                    $(Self::$kind => <$element>::MID_EDGE_NODES,)*
                }
            }

            pub fn quadrature(self) -> &'static [QuadraturePoint] {
                match self {
                    $(Self::$kind => <$element>::QUADRATURE,)*
                }
            }

            /// Nₐ(ξ) of each node a.
            pub fn shape_values(self, place: [f64; 3]) -> Vec<f64> {
                match self {
                    $(Self::$kind => <$element>::shape_values(place).to_vec(),)*
                }
            }

            /// ∂Nₐ/∂ξ of each node a.
            pub fn shape_gradients(self, place: [f64; 3]) -> Vec<[f64; 3]> {
                match self {
                    $(Self::$kind => <$element>::shape_gradients(place).to_vec(),)*
                }
            }
        }
    };
}

elements! {
    /// Ten nodes, and a strain that is linear within the element.
    Quadratic => quadratic::QuadraticTetrahedron,
    /// Four nodes, and a constant strain. It is too stiff in bending, and locks as Poisson's ratio nears 0.5.
    Linear => LinearTetrahedron,
}

impl ElementKind {
    pub fn nodes(self) -> usize {
        4 + self.mid_edge_nodes().len()
    }
}

/// Work that is compiled for each element.
pub(super) trait ElementTask {
    type Output;

    fn run<E: Element>(self) -> Self::Output;
}

pub struct QuadraturePoint {
    /// ξ: the barycentric coordinates of corners 1, 2 and 3.
    pub place: [f64; 3],
    /// The weights of a rule sum to 1.
    pub weight: f64,
}

/// An isoparametric tetrahedron. Its first four nodes are the corners.
pub trait Element: Send + Sync + 'static {
    /// The two corners between which each further node lies.
    const MID_EDGE_NODES: &[[usize; 2]];
    const QUADRATURE: &[QuadraturePoint];
    /// The fraction of the element's mass that lumping gives each node. All are positive.
    const LUMPED_MASS: &[f64];

    const NODES: usize = 4 + Self::MID_EDGE_NODES.len();
    const POINTS: usize = Self::QUADRATURE.len();

    /// An array with an entry for each node.
    type Nodal<T: Copy>: Copy + Index<usize, Output = T> + IndexMut<usize> + AsMut<[T]>;

    /// The array of `entry(node)`. Write it out, since a loop here is not reliably unrolled.
    fn for_nodes<T: Copy>(entry: impl Fn(usize) -> T) -> Self::Nodal<T>;

    #[inline(always)]
    fn nodal<T: Copy>(value: T) -> Self::Nodal<T> {
        Self::for_nodes(
            #[inline(always)]
            |_| value,
        )
    }

    /// Nₐ(ξ) of each node a.
    fn shape_values(place: [f64; 3]) -> Self::Nodal<f64>;

    /// ∂Nₐ/∂ξ of each node a.
    fn shape_gradients(place: [f64; 3]) -> Self::Nodal<[f64; 3]>;

    /// ∂f/∂ξ at a quadrature `point`, for a scalar field f whose `values` are relative to that of node 0. It is the sum
    /// over [`Self::shape_gradients`], written out for the kernels.
    fn reference_gradient<T: Real>(point: usize, values: &Self::Nodal<T>) -> [T; 3];

    /// Its transpose: adds ∂Nₐ/∂ξ · `flux` to each node a. What node 0 gets is not used.
    fn add_divergence<T: Real>(point: usize, flux: [T; 3], sums: &mut Self::Nodal<T>);

    /// ∫ Nₐ N_b dV / V.
    fn consistent_mass(a: usize, b: usize) -> f64;
}

/// −0, which unlike +0 leaves every number as it is, so the compiler can drop the first addition.
#[inline(always)]
pub fn empty_sum<T: Real>(like: T) -> T {
    like.constant(-0.0)
}
