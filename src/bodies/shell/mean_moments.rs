//! The forces of a shell's bending moments over a whole step, whose work is exactly the fall of their energy.
//!
//! The two moments at an edge all but cancel. What they have in common acts on the dihedral angle, and so has no net
//! moment. The rest, which only turns the edge's rotary inertia, acts on the angle of the side that owns the edge.

use super::angles::{SideRole, hinge_arms};
use super::curvature::{BentFacet, CurvatureChange, clamp_corners};
use super::facet::SIDE_ENDS;
use super::strain::{ShellStrain, SideMeasures};
use crate::bodies::measures::Hinge;
use crate::math::{Vec3, add_at_node, triple};
use crate::model::{StepEnds, work_correction};

/// In radians: how uncertain an angle of order 1 is.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// A triangle at the two ends of a step.
type FacetEnds = [(SideMeasures<6>, BentFacet); 2];

pub fn add_mean_forces(
    curvature: &CurvatureChange,
    ends: StepEnds,
    moments: &[[f64; 3]],
    forces: &mut [f64],
) {
    let measure = |facet: usize| ends.map(|at| curvature.measure(facet, at));
    let mut unbalanced = moments.to_vec();
    for (facet, angles) in curvature.angles.iter().enumerate() {
        let is_guest = |side: &usize| matches!(angles[*side].role, SideRole::Guest(_));
        let mut sides = (0..3).filter(|side| is_guest(side) || angles[*side].clamp.is_some()).peekable();
        let Some(own) = sides.peek().map(|_| measure(facet)) else { continue };
        for side in sides {
            let moment = moments[facet][side];
            if own[1].1.directors[side].is_some() {
                add_clamp_forces(&own, side, moment, forces);
            } else if let SideRole::Guest((owner, its_side)) = angles[side].role {
                let sign = angles[side].scale.signum();
                unbalanced[owner][its_side] += sign * moment;
                add_fold_forces([(&own, side), (&measure(owner), its_side)], sign, moment, forces);
            }
        }
    }
    for (facet, angles) in curvature.angles.iter().enumerate() {
        let mut sides = (0..3).filter(|&side| angles[side].role == SideRole::Owner).peekable();
        let Some(own) = sides.peek().map(|_| measure(facet)) else { continue };
        for side in sides.filter(|&side| own[1].1.directors[side].is_none()) {
            let (angle, moment) = (&angles[side], unbalanced[facet][side]);
            let turn = angle.scale * (ends[1].displacement[angle.dof] - ends[0].displacement[angle.dof]);
            forces[angle.dof] -= moment * angle.scale;
            add_spin_forces(&own, side, turn, moment, forces);
        }
    }
}

fn add_clamp_forces(own: &FacetEnds, side: usize, moment: f64, forces: &mut [f64]) {
    let gradient = Hinge::mean_gradient(own.each_ref().map(|(measures, bent)| {
        let director = bent.directors[side].expect("a clamp lets go only between steps");
        (measures.values[side], bent.arms(side, director))
    }));
    for (corner, block) in clamp_corners(side) {
        add_at_node(forces, own[1].0.blocks[block] as usize, gradient[corner] * -moment);
    }
}

/// The dihedral angle is the guest's angle less `sign` times the owner's, where `sign` is 1 if their sides run one way.
fn add_fold_forces(
    [(guest, side), (owner, its_side)]: [(&FacetEnds, usize); 2],
    sign: f64,
    moment: f64,
    forces: &mut [f64],
) {
    let gradient = Hinge::mean_gradient([0, 1].map(|end| {
        let [edge, wing] = hinge_arms(&guest[end].1.spun.sides, side);
        let far_wing = hinge_arms(&owner[end].1.spun.sides, its_side)[1];
        let angle = guest[end].0.values[side] - sign * owner[end].0.values[its_side];
        (angle, [edge, wing, if sign > 0.0 { far_wing } else { edge + far_wing }])
    }));
    let (blocks, [start, end]) = (guest[0].0.blocks, SIDE_ENDS[side]);
    for (node, own) in
        [blocks[start], blocks[end], blocks[side], owner[0].0.blocks[its_side]].into_iter().zip(gradient)
    {
        add_at_node(forces, node as usize, own * -moment);
    }
}

/// At the corners: the mean of the gradients at the two ends, with Gonzalez's correction. φ changes by `turn`.
fn add_spin_forces(
    [(first, before), (last, after)]: &FacetEnds,
    side: usize,
    turn: f64,
    moment: f64,
    forces: &mut [f64],
) {
    let changes = triple(|side| after.spun.sides.row(side) - before.spun.sides.row(side));
    let travel = SIDE_ENDS.map(|[next, previous]| (changes[next] - changes[previous]) / 3.0);
    let mean = triple(|corner| 0.5 * (first.gradients[corner].row(side) + last.gradients[corner].row(side)));
    let work: f64 = mean.iter().zip(&travel).map(|(slope, moved)| slope.dot(moved)).sum();
    let defect = last.values[side] - first.values[side] - turn - work;
    let squared_change = travel.iter().map(Vec3::norm_squared).sum();
    let noise = NOISE * (1.0 + after.spun.spins[side].abs());
    let correction =
        work_correction(defect, noise, squared_change, NOISE * after.spun.sides.row(side).norm_squared());
    for corner in 0..3 {
        add_at_node(
            forces,
            last.blocks[corner] as usize,
            (mean[corner] + travel[corner] * correction) * -moment,
        );
    }
}
