//! A fixed orthographic view, the light, and the ground.

use super::Vec3f;

/// In radians: to the right of the z axis, and above the ground.
const AZIMUTH: f32 = 0.6;
const ELEVATION: f32 = 0.33;

/// Toward the light that casts shadows.
pub const SUN: Vec3f = Vec3f::new(-0.22, 0.93, 0.29);

/// The fraction of a panel that the motion fills, and the gap under the motion as a fraction of its size.
const FILL: f32 = 0.9;
const GAP: f32 = 0.004;

/// An axis-aligned bounding box.
#[derive(Clone, Copy)]
pub struct Extent(pub [Vec3f; 2]);

impl Extent {
    pub const EMPTY: Self =
        Self([Vec3f::new(f32::MAX, f32::MAX, f32::MAX), Vec3f::new(f32::MIN, f32::MIN, f32::MIN)]);

    pub fn with(self, point: Vec3f) -> Self {
        if point.iter().all(|part| part.is_finite()) {
            Self([self.0[0].inf(&point), self.0[1].sup(&point)])
        } else {
            self
        }
    }

    pub fn size(self) -> f32 {
        (self.0[1] - self.0[0]).amax().max(1e-30)
    }

    pub fn is_near(self, point: Vec3f) -> bool {
        (point - self.center()).amax() <= self.size()
    }

    pub fn center(self) -> Vec3f {
        0.5 * (self.0[0] + self.0[1])
    }
}

fn toward_viewer() -> Vec3f {
    Vec3f::new(AZIMUTH.sin() * ELEVATION.cos(), ELEVATION.sin(), AZIMUTH.cos() * ELEVATION.cos())
}

pub fn faces_viewer(normal: Vec3f) -> bool {
    normal.dot(&toward_viewer()) > 0.0
}

pub struct Camera {
    /// Its rows point right, down, and toward the viewer.
    axes: nalgebra::Matrix3<f32>,
    /// Pixels for each metre, and where the origin is in pixels.
    pub scale: f32,
    offset: Vec3f,
    /// The box around the motion, and the height of the ground.
    pub world: Extent,
    pub ground: f32,
}

impl Camera {
    /// With one unit for each metre, until it is [`Self::fitted`].
    pub fn new(world: Extent) -> Self {
        let right = Vec3f::new(AZIMUTH.cos(), 0.0, -AZIMUTH.sin());
        let toward = toward_viewer();
        let axes = nalgebra::Matrix3::from_columns(&[right, right.cross(&toward), toward]).transpose();
        Self { axes, scale: 1.0, offset: Vec3f::zeros(), world, ground: world.0[0].y - GAP * world.size() }
    }

    /// Puts what was `seen` in the middle of the rectangle with this corner and size.
    pub fn fitted(self, seen: Extent, corner: [f32; 2], size: [f32; 2]) -> Self {
        let span = (seen.0[1] - seen.0[0]).map(|length| length.max(0.1 * seen.size()));
        let scale = FILL * (size[0] / span.x).min(size[1] / span.y);
        let middle = Vec3f::new(corner[0] + 0.5 * size[0], corner[1] + 0.5 * size[1], 0.0);
        Self { scale, offset: middle - seen.center() * scale, ..self }
    }

    pub fn turn(&self, direction: Vec3f) -> Vec3f {
        self.axes * direction
    }

    /// The pixel coordinates of `point`, and its depth toward the viewer.
    pub fn project(&self, point: Vec3f) -> Vec3f {
        self.turn(point) * self.scale + self.offset
    }

    /// `point`, drawn in to just outside the motion. An explosion then shows as spikes, not as a wall.
    pub fn confine(&self, point: Vec3f) -> Vec3f {
        let (center, reach) = (self.world.center(), 0.8 * self.world.size());
        center + (point - center) * (reach / (point - center).amax()).min(1.0)
    }

    pub fn shadow(&self, point: Vec3f) -> Vec3f {
        point - SUN * ((point.y - self.ground) / SUN.y)
    }

    /// The point of the ground that a pixel shows.
    pub fn ground_at(&self, x: f32, y: f32) -> Vec3f {
        let (start, toward) = (
            self.axes.tr_mul(&((Vec3f::new(x, y, 0.0) - self.offset) / self.scale)),
            self.axes.row(2).transpose(),
        );
        start + toward * ((self.ground - start.y) / toward.y)
    }

    /// How much the view shortens lengths on the ground, at most.
    pub fn foreshortening(&self) -> f32 {
        ELEVATION.sin()
    }
}
