//! How a point moves as the lengths change, with the drive held: J ∂x/∂l = −∂c/∂l.

use super::joint::LinkPoint;
use super::{Assembly, Joint, LinkPoses, Vec2};

impl Assembly {
    /// How each seat moves on its link as one length grows.
    pub fn growth(&self, pose: &LinkPoses, length: usize) -> impl Fn(LinkPoint) -> Vec2 + use<> {
        let links = &self.mechanism.links;
        let link = &links[links.partition_point(|link| link.first_length <= length) - 1];
        let shape =
            link.shape(&pose.lengths[link.lengths()], |own| f64::from(link.first_length + own == length));
        let first = link.first_seat;
        move |seat| shape.get(seat.index.wrapping_sub(first)).map_or(Vec2::zeros(), |[_, rate]| *rate)
    }

    /// ∂P/∂l of a `point` that is not fixed, for each of these `lengths`. The adjoint takes two solves, however many they are.
    pub fn sensitivities(&mut self, point: usize, lengths: &[usize]) -> Vec<Vec2> {
        self.refresh();
        let place = Joint::Fixed(self.mechanism.seats[point][0], Vec2::zeros());
        let slopes = place.rows(&self.mechanism.links, &self.pose);
        let multipliers = [Vec2::x(), Vec2::y()].map(|axis| {
            let mut adjoint = vec![0.0; self.pose.unknowns.len()];
            slopes.add_transposed(axis, &mut adjoint);
            self.solve(&mut adjoint);
            self.factorized.iter().map(|rows| rows.times(&adjoint)).collect::<Vec<_>>()
        });
        let sensitivity = |&length: &usize| {
            let growth = self.growth(&self.pose, length);
            let through_joints = self.joints.iter().enumerate().map(|(number, joint)| {
                let opening = joint.reshaping(&self.pose, &growth);
                Vec2::from(multipliers.each_ref().map(|own| own[number].dot(&opening)))
            });
            place.reshaping(&self.pose, &growth) - through_joints.sum::<Vec2>()
        };
        lengths.iter().map(sensitivity).collect()
    }
}
