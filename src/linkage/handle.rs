//! A linkage in the hands of a program.

use super::Assembly;
use crate::error::{Error, Result};
use crate::format::short;

/// In degrees. More than this in one call would take minutes.
const MOST_TURNING: f64 = 360.0 * 1e5;

/// A planar linkage in some pose, from [`Experiment::linkage`](crate::Experiment::linkage).
///
/// Its joints are always closed, and it keeps to the branch on which it was drawn. Angles are in degrees.
///
/// ```
/// let mut linkage = stiffstep::Experiment::bundled("four-bar")?.linkage()?;
/// linkage.turn_to(90.0)?;
/// linkage.set_length("crank", ["axle", "pin"], 0.8)?;
/// let left = linkage.drag("pin", [-2.0, 0.0])?;
/// assert!((left - 1.2).abs() < 1e-9 && (linkage.angle() - 180.0).abs() < 1e-4);
/// # Ok::<(), stiffstep::Error>(())
/// ```
#[derive(Clone)]
pub struct Linkage(pub(crate) Assembly);

impl Linkage {
    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format_args!("linkage.{}", self.0.mechanism.drawing.name), cause)
    }

    /// The name of each point and where it is now, in the order of the experiment.
    pub fn points(&self) -> impl Iterator<Item = (&str, [f64; 2])> {
        (0..self.0.mechanism.drawn.len())
            .map(|point| (self.0.mechanism.point_name(point), self.0.point(point).into()))
    }

    /// Each length that gives a link its shape: the link, the two points, and their distance.
    pub fn lengths(&self) -> impl Iterator<Item = (&str, [&str; 2], f64)> {
        let mechanism = &self.0.mechanism;
        let spans = mechanism.spans().zip(&self.0.pose.lengths);
        spans.map(|((link, ends), &length)| {
            (link.name.as_str(), ends.map(|end| mechanism.point_name(end)), length)
        })
    }

    /// Its degrees of freedom, with the drive let go.
    pub fn mobility(&self) -> usize {
        self.0.freedom().mobility
    }

    /// How far the drive has turned since the drawing, counter-clockwise.
    pub fn angle(&self) -> f64 {
        self.0.turned
    }

    /// Turns the drive to this [`angle`](Self::angle). If it locks on the way, that is an error, and nothing moves.
    pub fn turn_to(&mut self, angle: f64) -> Result<()> {
        if self.0.mechanism.drawing.drive.is_none() {
            return Err(self.error("it has no `drive` to turn"));
        } else if !(..=MOST_TURNING).contains(&(angle - self.angle()).abs()) {
            return Err(self.error(format!(
                "the angle must be within 100,000 turns of the present one, found {}",
                short(angle)
            )));
        }
        let mut moved = self.0.clone();
        moved.turn_to(angle).map_err(|_| self.error(format!("it locks at {}°", short(moved.turned))))?;
        self.0 = moved;
        Ok(())
    }

    /// Moves a `point` towards a `target` for as long as that brings it nearer, and returns the distance left. The drive follows.
    pub fn drag(&mut self, point: &str, target: [f64; 2]) -> Result<f64> {
        let point = self.0.mechanism.point_named(point).map_err(|cause| self.error(cause))?;
        if !target.iter().all(|coordinate| coordinate.abs() <= 1e50) {
            return Err(self.error("the target must be finite"));
        }
        Ok(self.0.drag(point, target.into()))
    }

    /// Changes one of its [`lengths`](Self::lengths), with the drive held. If the joints cannot follow, that is an error, and nothing moves.
    pub fn set_length(&mut self, link: &str, ends: [&str; 2], length: f64) -> Result<()> {
        let place = self.0.mechanism.length_named(link, ends).map_err(|cause| self.error(cause))?;
        if !(1e-50..=1e50).contains(&length) {
            return Err(self.error(format!("a length must be positive, found {}", short(length))));
        }
        let (mut moved, mut lengths) = (self.0.clone(), self.0.pose.lengths.clone());
        lengths[place] = length;
        moved.resize(&lengths).map_err(|_| {
            self.error(format!(
                "in this pose, that length of `{link}` can go only as far as {}",
                short(moved.pose.lengths[place])
            ))
        })?;
        self.0 = moved;
        Ok(())
    }
}
