//! The plane along which a node is split, and the side of it that each element takes.

use super::Growth;
use crate::bodies::fracture::Tip;
use crate::math::{Vec3, at_node};
use nalgebra::Matrix3;
use std::collections::BTreeMap;

/// The stress at a tip is nearly the same in two directions. This fraction of it is added across the crack so far.
const STEERING: f64 = 0.5;

/// A crack turns along a clamp if the product of their normals is above this. It would release nothing by running into it.
const DEFLECTION: f64 = 0.4;

fn edges([a, b, c, d]: [Vec3; 4]) -> Matrix3<f64> {
    Matrix3::from_columns(&[b - a, c - a, d - a])
}

impl Growth<'_> {
    pub(super) fn is_clamped(&self, node: u32) -> bool {
        at_node(self.loads.free, self.earlier[node as usize] as usize) == Vec3::zeros()
    }

    /// The gradient of a nodal `field` in `element` times its rest volume, and that volume. Both are six times over.
    fn integral(&self, element: usize, field: impl Fn(u32) -> Vec3) -> (Matrix3<f64>, f64) {
        let corners = self.stars.cells[element];
        let rest = edges(corners.map(|node| self.position(node)));
        (
            edges(corners.map(field)) * rest.try_inverse().unwrap_or_default() * rest.determinant(),
            rest.determinant(),
        )
    }

    /// The direction from `node` to a clamp that it borders, if a crack with this `normal` must turn along that.
    fn clamp_ahead(&self, node: u32, normal: Vec3) -> Option<Vec3> {
        let held = |corner: u32| Vec3::x() * f64::from(self.is_clamped(corner));
        let slope: Vec3 = self
            .stars
            .of(node)
            .iter()
            .map(|&element| self.integral(element, held).0.row(0).transpose())
            .sum();
        slope
            .try_normalize(0.0)
            .filter(|toward| !self.is_clamped(node) && toward.dot(&normal).abs() > DEFLECTION)
    }

    pub(super) fn deflected(&self, node: u32, tip: Tip) -> Tip {
        let along = |toward: Vec3| Tip {
            normal: (toward * toward.dot(&Vec3::from(tip.normal)).signum()).into(),
            offset: 0.0,
            ..tip
        };
        self.clamp_ahead(node, tip.normal.into()).map_or(tip, along)
    }

    /// The largest principal value of the mean stress of `elements`, and the normal at rest of the plane across it.
    /// That normal is steered toward `hint`, and points the same way.
    pub(super) fn tension(&self, elements: &[usize], hint: Option<Vec3>) -> (f64, Vec3) {
        let mut stress = Matrix3::zeros();
        let mut gradient = Matrix3::zeros();
        let mut volume = 0.0;
        for &element in elements {
            let (moved, size) = self.integral(element, |node| {
                at_node(self.loads.displacement, self.earlier[node as usize] as usize)
            });
            gradient += moved;
            stress += self.loads.elements[element].cauchy * size;
            volume += size;
        }
        let stress = stress / volume;
        let deformation = (gradient / volume + Matrix3::identity()).transpose();
        let across = hint
            .zip(deformation.try_inverse())
            .and_then(|(hint, inverse)| (inverse * hint).try_normalize(0.0))
            .unwrap_or_default();
        let eigen = (stress + across * across.transpose() * (STEERING * stress.norm())).symmetric_eigen();
        let direction = eigen.eigenvectors.column(eigen.eigenvalues.imax());
        let hint = hint.unwrap_or(Vec3::x());
        let normal = (deformation * direction).try_normalize(0.0).unwrap_or(hint);
        (direction.dot(&(stress * direction)), normal * normal.dot(&hint).signum())
    }

    /// The side of each element around `node`. One that this crack has passed keeps its side, so that the
    /// splits join up into one surface. `None` if all are on one side.
    pub(super) fn choose_sides(&self, node: u32, tip: Tip) -> Option<BTreeMap<usize, bool>> {
        let is_passed = |element: usize| self.sides[element].abs() == tip.crack;
        let height =
            |element: usize| (self.centroid(element) - self.position(node)).dot(&Vec3::from(tip.normal));
        let clamp = self.clamp_ahead(node, tip.normal.into());
        let side = |element: usize| match clamp {
            _ if is_passed(element) => self.sides[element] > 0,
            Some(toward) => {
                self.stars.cells[element].iter().any(|&corner| self.is_clamped(corner))
                    == (toward.dot(&Vec3::from(tip.normal)) > 0.0)
            }
            None => height(element) > tip.offset,
        };
        let mut sides = BTreeMap::new();
        let mut is_seen = [false; 2];
        for group in self.stars.groups(node, side) {
            // Elements that the plane cuts off from their own side would become crumbs.
            let own = side(group[0]);
            let is_stray = std::mem::replace(&mut is_seen[usize::from(own)], true)
                && !group.iter().any(|&element| is_passed(element));
            sides.extend(group.into_iter().map(|element| (element, own != is_stray)));
        }
        (is_seen == [true; 2]).then_some(sides)
    }
}
