//! The change of curvature of a triangle, from the normals at the middles of its sides.
//!
//! Its measure on each side is the angle a = φ − ψ by which that normal has come to lean outward from the triangle's own.
//! Then κ = Σ aᵢ (lᵢ / A) mᵢ ⊗ mᵢ, with the rest lengths l, area A and conormals m. For small motions of a plate this is
//! Morley's element, which converges on any mesh.

use super::FACETS_PER_TASK;
use super::angles::{SideAngle, SideRole, hinge_arms, stencil};
use super::facet::{MidSurface, SIDE_ENDS};
use super::law::PlaneHooke;
use super::run::FacetRun;
use super::spin::{CommittedFacet, SpunFacet};
use super::strain::{CornerMeasures, ShellStrain, SideMeasures};
use crate::bodies::measures::Hinge;
use crate::math::{Mat3, Real, Vec3, at_node, parallel, triple};
use crate::model::{History, Kinematics, State, StepEnds};
use std::f64::consts::TAU;
use std::sync::Arc;

/// The frames are committed once some side has moved by this fraction of its length since they last were. Below that
/// they are as good as new, and a state keeps the forces that its step found.
const STALE: f64 = 0.03;

/// A sum with this has no digits after the point.
const ROUNDING: f64 = 1.5 / f64::EPSILON;

pub struct CurvatureChange {
    pub surface: Arc<MidSurface>,
    pub angles: Vec<[SideAngle; 3]>,
    to_curvature: Vec<Mat3<f64>>,
    /// Where the history holds each [`CommittedFacet`].
    pub slot: usize,
}

pub struct BentFacet {
    pub spun: SpunFacet<f64>,
    /// The director of each side that a clamp holds.
    pub directors: [Option<Vec3>; 3],
}

impl BentFacet {
    /// The arms of the hinge between a clamped `side` and its `director`.
    pub fn arms(&self, side: usize, director: Vec3) -> [Vec3; 3] {
        let [edge, wing] = hinge_arms(&self.spun.sides, side);
        [edge, wing, director]
    }
}

/// Each corner of the hinge at a clamped `side`, with a block of the triangle that moves it. The last corner is the tip of
/// the director, which stands on the start of the side.
pub fn clamp_corners(side: usize) -> [(usize, usize); 5] {
    let [start, end] = SIDE_ENDS[side];
    [(0, start), (1, end), (2, side), (3, 3 + side), (3, start)]
}

/// The same angle, within half a turn.
#[inline(always)]
fn wrapped<T: Real>(angle: T) -> T {
    angle - (angle * TAU.recip() + ROUNDING - ROUNDING) * TAU
}

impl CurvatureChange {
    /// The angle of a side that is parted takes the value at which `law` gives it no moment.
    pub fn new(surface: Arc<MidSurface>, angles: Vec<[SideAngle; 3]>, law: &PlaneHooke, slot: usize) -> Self {
        let maps = surface.facets.iter().zip(&angles).map(|(facet, sides)| {
            let mut map = facet.dyads(|side| [side; 2], |side| 4.0 * facet.area / facet.sides[side].norm());
            for side in (0..3).filter(|&side| sides[side].role == SideRole::Parted) {
                let column = map.transpose().row(side);
                let moments = map.transposed_times(law.0.times(column));
                map = map - Mat3::outer(column, moments / moments[side]);
            }
            map
        });
        Self { to_curvature: maps.collect(), surface, angles, slot }
    }

    #[inline(always)]
    fn spun<R: FacetRun>(&self, run: R, displacement: &[f64], history: &History) -> SpunFacet<R::Number> {
        SpunFacet::new(run, self.surface.sides(run, displacement), history.values(self.slot))
    }

    /// Sets each angle in `displacement` and `velocity` to the mean of those of its triangles, for a start.
    pub fn follow_faces(&self, displacement: &mut [f64], velocity: &mut [f64]) {
        let mut means = Vec::new();
        for (index, sides) in self.angles.iter().enumerate() {
            let spun = self.spun(index, displacement, &History::default());
            let corners = self.surface.facets[index].corners.into_iter().zip(spun.gradients());
            let rates: Vec3 =
                corners.map(|(node, gradient)| gradient.times(at_node(velocity, node as usize))).sum();
            means.push(triple(|side| [spun.spins[side], rates[side]].map(|value| value / sides[side].scale)));
        }
        let all = || self.angles.as_flattened().iter().zip(means.as_flattened());
        for (angle, &[spin, rate]) in all().filter(|(angle, _)| angle.role == SideRole::Owner) {
            displacement[angle.dof] = spin;
            velocity[angle.dof] = rate;
        }
        for (angle, &[spin, rate]) in all().filter(|(angle, _)| angle.role != SideRole::Owner) {
            displacement[angle.dof] +=
                0.5 * wrapped((spin - displacement[angle.dof]) * angle.scale) / angle.scale;
            velocity[angle.dof] = 0.5 * (velocity[angle.dof] + rate);
        }
    }

    /// See [`Body::unclamp`](crate::bodies::Body::unclamp).
    pub fn unclamp(&self, is_released: &dyn Fn(u32) -> bool, state: &mut State) {
        for (index, sides) in self.angles.iter().enumerate() {
            for (side, angle) in sides.iter().enumerate() {
                if angle.clamp.as_ref().is_some_and(|clamp| is_released(clamp.director.block)) {
                    let (measures, bent) = self.measure(index, state.kinematics());
                    state.displacement[angle.dof] =
                        (measures.values[side] + bent.spun.spins[side]) / angle.scale;
                }
            }
        }
    }

    /// Measures each side that a clamp holds from its director instead.
    #[cold]
    fn measure_clamps(
        &self,
        index: usize,
        displacement: &[f64],
        measures: &mut SideMeasures<6>,
        bent: &mut BentFacet,
    ) {
        for (side, angle) in self.angles[index].iter().enumerate() {
            let Some(clamp) = &angle.clamp else { continue };
            let Some(director) = clamp.director.at(displacement) else { continue };
            let arms = bent.arms(side, director);
            let gradient = Hinge::gradient::<f64>(arms.map(Into::into));
            bent.directors[side] = Some(director);
            measures.blocks[3 + side] = clamp.director.block;
            measures.values[side] = clamp.hinge.angle(arms);
            measures.gradients.iter_mut().for_each(|block| block.0[side] = [0.0; 3]);
            for (corner, block) in clamp_corners(side) {
                let own = &mut measures.gradients[block];
                own.0[side] = (own.row(side) + Vec3::from(gradient[corner])).into();
            }
        }
    }

    /// The measures a = φ − ψ, but for clamps.
    #[inline(always)]
    fn leans<R: FacetRun>(
        &self,
        run: R,
        displacement: &[f64],
        spun: &SpunFacet<R::Number>,
    ) -> CornerMeasures<R::Number> {
        let turns = run.vector(
            #[inline(always)]
            |facet| {
                triple(
                    #[inline(always)]
                    |side| self.angles[facet][side].read(displacement),
                )
                .into()
            },
        );
        let [a, b, c] = spun.gradients();
        (
            triple(
                #[inline(always)]
                |side| wrapped(turns[side] - spun.spins[side]),
            ),
            [-a, -b, -c],
        )
    }
}

/// The blocks are the corners, then that of each side's angle, or of its director.
impl ShellStrain<6> for CurvatureChange {
    type Shape = BentFacet;

    const HAS_FRAMES: bool = true;

    #[inline(always)]
    fn surface(&self) -> &MidSurface {
        &self.surface
    }

    #[inline(always)]
    fn to_tensor(&self, facet: usize) -> &Mat3<f64> {
        &self.to_curvature[facet]
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        for (facet, sides) in self.surface.facets.iter().zip(&self.angles) {
            couple(&stencil(facet.corners, sides));
        }
    }

    #[inline(always)]
    fn measure(&self, index: usize, at: Kinematics) -> (SideMeasures<6>, BentFacet) {
        let (corners, angles) = (self.surface.facets[index].corners, &self.angles[index]);
        let spun = self.spun(index, at.displacement, at.history);
        let (values, [a, b, c]) = self.leans(index, at.displacement, &spun);
        let [first, second, third] = triple(
            #[inline(always)]
            |side| {
                let mut gradient = Mat3::ZERO;
                gradient.0[side] =
                    triple(|slot| if slot == angles[side].dof % 3 { angles[side].scale } else { 0.0 });
                gradient
            },
        );
        let block = |side: usize| (angles[side].dof / 3) as u32;
        let mut measures = SideMeasures {
            blocks: [corners[0], corners[1], corners[2], block(0), block(1), block(2)],
            values: values.into(),
            gradients: [a, b, c, first, second, third],
        };
        let mut bent = BentFacet { spun, directors: [None; 3] };
        if self.is_any_clamped(index) {
            self.measure_clamps(index, at.displacement, &mut measures, &mut bent);
        }
        (measures, bent)
    }

    #[inline(always)]
    fn measure_unclamped<R: FacetRun>(&self, run: R, at: Kinematics) -> CornerMeasures<R::Number> {
        self.leans(run, at.displacement, &self.spun(run, at.displacement, at.history))
    }

    #[inline(always)]
    fn angles(&self, facet: usize) -> Option<&[SideAngle; 3]> {
        Some(&self.angles[facet])
    }

    #[inline(always)]
    fn hessian(&self, bent: &BentFacet, weights: Vec3, mut visit: impl FnMut(usize, usize, Mat3<f64>)) {
        let mut of_spins = -weights;
        for (side, director) in bent.directors.iter().enumerate() {
            let Some(director) = *director else { continue };
            of_spins[side] = 0.0;
            let blocks = Hinge::hessian(bent.arms(side, director));
            for (i, row) in clamp_corners(side) {
                for (j, column) in clamp_corners(side) {
                    visit(row, column, Mat3(blocks[i][j].transpose().into()) * weights[side]);
                }
            }
        }
        bent.spun.hessian(of_spins, visit);
    }

    fn stiffening_part(_: Vec3) -> Option<Vec3> {
        None
    }

    fn add_mean_forces(&self, ends: StepEnds, weights: &[[f64; 3]], forces: &mut [f64]) {
        super::mean_moments::add_mean_forces(self, ends, weights, forces);
    }

    fn commit(&self, state: &mut State) {
        let facets = &self.surface.facets;
        let is_stale = |index: usize| {
            let (facet, committed) =
                (&facets[index], CommittedFacet::read(state.history.values(self.slot), index));
            let changes = facet.changes(&state.displacement);
            (0..3).any(|side| {
                (changes[side] - committed.changes[side]).norm_squared()
                    > STALE * STALE * facet.sides[side].norm_squared()
            })
        };
        if !(0..facets.len()).any(is_stale) {
            return;
        }
        let (earlier, displacement) = (state.history.clone(), &state.displacement);
        let values = state.history.values_mut(self.slot, CommittedFacet::LENGTH * facets.len());
        parallel::for_each_run(values.as_chunks_mut().0.as_chunks_mut().0, FACETS_PER_TASK, &|first, run| {
            for (index, stored) in (first..).zip(run) {
                let spins = self.spun(index, displacement, &earlier).spins.into();
                CommittedFacet { changes: facets[index].changes(displacement), spins }.write(stored);
            }
        });
    }

    fn spin_axes(&self, displacement: &[f64], visit: &mut dyn FnMut(usize, Vec3)) {
        for (facet, angles) in self.surface.facets.iter().zip(&self.angles) {
            let sides = facet.moved_sides(&facet.changes(displacement));
            for (side, angle) in sides.iter().zip(angles) {
                let is_held =
                    angle.clamp.as_ref().is_some_and(|clamp| clamp.director.at(displacement).is_some());
                if angle.role == SideRole::Owner && !is_held {
                    visit(angle.dof, side / (side.norm() * angle.scale));
                }
            }
        }
    }
}
