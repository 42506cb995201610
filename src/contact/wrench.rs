//! What obstacles do to the bodies.

use super::distance::Corners;
use super::friction::Motion;
use super::{Contact, Layout, Placement, Touch};
use crate::math::Vec3;
use serde::{Deserialize, Serialize};

/// A force, and its moment about the obstacle's centre.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Wrench {
    pub force: Vec3,
    moment: Vec3,
}

impl Contact {
    pub(super) fn add_wrench(
        &self,
        points: [u32; 4],
        forces: &Corners,
        layout: Layout,
        wrenches: &mut [Wrench],
    ) {
        let Some(obstacle) = self.obstacle_of(points) else { return };
        let center = layout.placements[obstacle].carry(self.obstacles[obstacle].center);
        for (corner, _) in self.moving_corners(points) {
            wrenches[obstacle].force += forces[corner];
            wrenches[obstacle].moment +=
                (self.position(layout, points[corner]) - center).cross(&forces[corner]);
        }
    }

    /// Each obstacle's normal forces, then each one's friction.
    pub fn wrenches(&self, touch: &Touch, motion: Motion) -> [Vec<Wrench>; 2] {
        let [mut normal, mut friction] = [(); 2].map(|()| vec![Wrench::default(); self.obstacles.len()]);
        let (layout, is_at_obstacle) =
            (touch.layout(motion[0]), |key| self.obstacle_of(self.points(key)).is_some());
        for pair in touch
            .pairs
            .iter()
            .filter(|pair| self.law.method != super::Method::Projection && is_at_obstacle(pair.key))
        {
            self.add_wrench(
                self.points(pair.key),
                &self.push(touch, pair, layout).energy_and_forces().1,
                layout,
                &mut normal,
            );
        }
        for grip in touch.grips.iter().filter(|grip| is_at_obstacle(grip.key)) {
            let force = grip.force(self.slip(grip, motion));
            self.add_wrench(
                self.points(grip.key),
                &grip.weights.map(|weight| force * weight),
                layout,
                &mut friction,
            );
        }
        [normal, friction]
    }

    /// The work of `wrenches` as the obstacles move between two places.
    pub fn work(&self, wrenches: &[Wrench], from: &[Placement], to: &[Placement]) -> f64 {
        let works = self
            .obstacles
            .iter()
            .zip(wrenches)
            .zip(from.iter().zip(to))
            .filter(|(_, (from, to))| !from.is_at(to));
        let works = works.map(|((obstacle, wrench), (from, to))| {
            let rotation = nalgebra::Rotation3::from_matrix_unchecked(to.linear * from.linear.transpose());
            let turn = nalgebra::UnitQuaternion::from_rotation_matrix(&rotation).scaled_axis();
            wrench.force.dot(&(to.carry(obstacle.center) - from.carry(obstacle.center)))
                + wrench.moment.dot(&turn)
        });
        works.sum()
    }
}
