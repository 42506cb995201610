//! The unknown angle of each edge: which DOF holds it, and where the blocks of those DOFs go among the points.
//!
//! Each edge belongs to one of its triangles, and a triangle's angles make one block. So a block stays with its piece as
//! the shell tears. Triangles take three edges where they can, which on a grid gives one block for each point.

use super::facet::{SIDE_ENDS, ShellFacet};
use super::section::ShellSection;
use crate::bodies::Clamp;
use crate::bodies::fracture::Renumbering;
use crate::bodies::measures::Hinge;
use crate::math::{Mat3, Vec3, triple};
use crate::mesh::{Edges, Sheet};
use crate::model::{BlockKind, Director, Nodes};

/// A triangle, and one of its sides.
pub type FacetSide = (usize, usize);

/// How one side of a triangle reads the angle φ by which the normal at the middle of its edge has spun.
#[derive(Clone)]
pub struct SideAngle {
    pub dof: usize,
    /// φ about the side's own direction is this times the DOF. It is 1 / lever, negated if the side runs against its owner.
    pub scale: f64,
    pub role: SideRole,
    pub clamp: Option<Box<SideClamp>>,
}

impl SideAngle {
    /// φ from a displacement, or its rate from a velocity.
    #[inline(always)]
    pub fn read(&self, values: &[f64]) -> f64 {
        self.scale * values[self.dof]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum SideRole {
    Owner,
    /// The edge belongs to this side of the triangle beyond it.
    Guest(FacetSide),
    /// A guest that has been torn off. It bears no moment, so it reads no angle: its scale is 0, on a DOF of a corner.
    Parted,
}

/// A clamp acts as a second triangle on the edge, which turns with the pin.
#[derive(Clone)]
pub struct SideClamp {
    /// At rest it is the outward conormal, as long as the side.
    pub director: Director,
    pub hinge: Hinge,
}

impl SideClamp {
    fn new(facet: &ShellFacet, side: usize, nodes: &mut Nodes) -> Self {
        let [edge, wing] = hinge_arms(&Mat3::of_rows(facet.sides), side);
        let rest = edge.cross(&facet.normal());
        let place = nodes.rest[nodes.rest.len() - 1];
        let director = Director { block: nodes.push(BlockKind::Director(rest), place, rest.norm()), rest };
        Self { director, hinge: Hinge::new([0, 1, 2, 3], &[Vec3::zeros(), edge, wing, rest], 0.0) }
    }
}

/// From the start of a triangle's `side`: to its end, and to the opposite corner.
pub fn hinge_arms(sides: &Mat3<f64>, side: usize) -> [Vec3; 2] {
    [sides.row(side), -sides.row(SIDE_ENDS[side][1])]
}

/// A sheet, on the nodes of a model.
pub struct AngleLayout {
    /// The node of each point of the sheet.
    pub places: Vec<u32>,
    pub angles: Vec<[SideAngle; 3]>,
    /// Each block of angles, with its mass in kg.
    pub inertias: Vec<(usize, f64)>,
    pub clamps: Vec<Clamp>,
}

impl AngleLayout {
    /// Appends the points of `sheet` to `nodes`, each followed by the other blocks of the triangles whose lowest corner it
    /// is. The triangles must be in that order. `clamping_pin` gives the pin that selects both of two points, if any does.
    pub fn new(
        sheet: &Sheet,
        edges: &Edges,
        section: &ShellSection,
        clamping_pin: &dyn Fn([u32; 2]) -> Option<usize>,
        nodes: &mut Nodes,
    ) -> Self {
        let facets: Vec<ShellFacet> =
            sheet.triangles.iter().map(|&own| ShellFacet::new(own, &sheet.points)).collect();
        let across = neighbours(&sheet.triangles, edges);
        let is_owner = choose_owners(&across, edges);
        let unset = SideAngle { dof: 0, scale: 0.0, role: SideRole::Owner, clamp: None };
        let angles = vec![triple(|_| unset.clone()); facets.len()];
        let mut layout = Self { places: Vec::new(), angles, inertias: Vec::new(), clamps: Vec::new() };
        let mut held = Vec::new();
        let mut waiting = facets.iter().enumerate().peekable();
        for (point, &place) in (0..).zip(&sheet.points) {
            layout.places.push(nodes.push(BlockKind::Point, place, f64::INFINITY));
            while let Some((index, facet)) = waiting.next_if(|(_, facet)| facet.corners.contains(&point)) {
                let owned: Vec<usize> = (0..3).filter(|&side| is_owner[index][side]).collect();
                let area_beyond =
                    |side: usize| across[index][side].map_or(0.0, |(other, _)| facets[other].area);
                let levers: Vec<f64> =
                    owned.iter().map(|&side| section.lever(1.0 + area_beyond(side) / facet.area)).collect();
                if let Some(shortest) = levers.iter().copied().reduce(f64::min) {
                    let block = nodes.push(BlockKind::Scalars(owned.len() as u8), place, shortest) as usize;
                    layout.inertias.push((block, section.areal_density() * facet.area));
                    for ((dof, side), lever) in (3 * block..).zip(owned).zip(levers) {
                        layout.give_angle((index, side), across[index][side], dof, lever, &sheet.triangles);
                    }
                }
                for (side, ends) in SIDE_ENDS.into_iter().enumerate() {
                    if let Some(pin) = clamping_pin(ends.map(|end| facet.corners[end])) {
                        let clamp = SideClamp::new(facet, side, nodes);
                        held.push((pin, clamp.director.block, index, side));
                        layout.angles[index][side].clamp = Some(Box::new(clamp));
                    }
                }
            }
        }
        for (pin, director, facet, side) in held {
            let scalars =
                if is_owner[facet][side] { vec![layout.angles[facet][side].dof] } else { Vec::new() };
            layout.clamps.push(Clamp { pin, directors: vec![director], scalars });
        }
        layout
    }

    fn give_angle(
        &mut self,
        owner: FacetSide,
        guest: Option<FacetSide>,
        dof: usize,
        lever: f64,
        triangles: &[[u32; 3]],
    ) {
        for own in [Some(owner), guest].into_iter().flatten() {
            let angle = &mut self.angles[own.0][own.1];
            angle.dof = dof;
            angle.scale =
                if ends(triangles, own) == ends(triangles, owner) { lever.recip() } else { -lever.recip() };
            angle.role = if own == owner { SideRole::Owner } else { SideRole::Guest(owner) };
        }
    }
}

/// The nodes at which a side starts and ends.
fn ends(triangles: &[[u32; 3]], (facet, side): FacetSide) -> [u32; 2] {
    SIDE_ENDS[side].map(|end| triangles[facet][end])
}

/// The side that lies against each side, if any does.
fn neighbours(triangles: &[[u32; 3]], edges: &Edges) -> Vec<[Option<FacetSide>; 3]> {
    let mut across = vec![[None; 3]; triangles.len()];
    for sides in edges.iter().filter(|sides| sides.len() == 2) {
        let [first, second] = [sides[0], sides[1]].map(|half| {
            let side = triangles[half.triangle as usize].iter().position(|&corner| corner == half.wing);
            (half.triangle as usize, side.expect("a wing is a corner"))
        });
        across[first.0][first.1] = Some(second);
        across[second.0][second.1] = Some(first);
    }
    across
}

/// Whether each side owns its edge. Triangles that can take three do so first, breadth first, which leaves few gaps.
fn choose_owners(across: &[[Option<FacetSide>; 3]], edges: &Edges) -> Vec<[bool; 3]> {
    let order = edges.parts().concat();
    let mut is_owner = vec![[false; 3]; across.len()];
    for wanted in [3, 2, 1] {
        for &(facet, _) in &order {
            let is_open =
                across[facet].map(|beyond| beyond.is_none_or(|(other, side)| !is_owner[other][side]));
            if is_open.iter().filter(|&&is_open| is_open).count() == wanted {
                is_owner[facet] = is_open;
            }
        }
    }
    is_owner
}

/// The `whole` shell's angles, once tears have given it these `triangles`.
pub fn torn(
    whole: &[[SideAngle; 3]],
    triangles: &[[u32; 3]],
    renumbering: &Renumbering,
) -> Vec<[SideAngle; 3]> {
    let mut angles = whole.to_vec();
    for (facet, sides) in angles.iter_mut().enumerate() {
        for (side, angle) in sides.iter_mut().enumerate() {
            angle.dof = 3 * renumbering.first_copy(angle.dof / 3) + angle.dof % 3;
            if let Some(clamp) = &mut angle.clamp {
                clamp.director.block = renumbering.first_copy(clamp.director.block as usize) as u32;
            }
            if let SideRole::Guest(owner) = angle.role
                && !ends(triangles, (facet, side)).iter().all(|end| ends(triangles, owner).contains(end))
            {
                *angle = SideAngle {
                    dof: 3 * triangles[facet][side] as usize,
                    scale: 0.0,
                    role: SideRole::Parted,
                    clamp: None,
                };
            }
        }
    }
    angles
}

/// Every block that the bending of a triangle depends on, while its clamps hold or after.
pub fn stencil(corners: [u32; 3], sides: &[SideAngle; 3]) -> Vec<u32> {
    let mut blocks = corners.to_vec();
    for angle in sides {
        blocks.push((angle.dof / 3) as u32);
        blocks.extend(angle.clamp.as_ref().map(|clamp| clamp.director.block));
    }
    blocks
}
