//! Triangles and lines over a ground plane, drawn without a GPU.

use super::camera::{Camera, SUN};
use super::picture::{PAPER, Picture, Rgb, field_color, to_bytes};
use super::{SCENERY, Shot, Vec3f};

/// Bodies are drawn with this many samples across each pixel.
const SAMPLES: usize = 2;

/// Faces whose normals have a smaller product than this meet at a crease, which is not smoothed over.
const CREASE: f32 = 0.72;

/// As fractions of a panel's height.
const LINE_RADIUS: f32 = 0.005;
const SHADOW_BLUR: f32 = 0.008;

/// More lines than this are drawn thinner, or a tuft of hair would be one blot.
const FEW_LINES: f32 = 300.0;

const GROUND: Rgb = Rgb::new(0.88, 0.89, 0.91);
const OBSTACLE: Rgb = Rgb::new(0.68, 0.7, 0.74);
const SHADOW_DARKNESS: f32 = 0.3;

/// A vertex in pixel coordinates, with its normal and its place on the colour scale, from 0 to 1.
#[derive(Clone, Copy)]
struct ScreenVertex {
    at: Vec3f,
    normal: Vec3f,
    fraction: f32,
}

/// A software rasteriser, with the camera, colour scale and backdrop that all shots of a video have in common.
pub struct Renderer {
    camera: Camera,
    range: [f32; 2],
    size: [usize; 2],
    backdrop: Vec<Rgb>,
}

/// Calls `visit` with each pixel whose centre is in the triangle, and that centre's barycentric coordinates.
fn fill(corners: [Vec3f; 3], [width, height]: [usize; 2], mut visit: impl FnMut(usize, Vec3f)) {
    let [a, b, c] = corners;
    let area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
    if !area.is_normal() {
        return;
    }
    let pixels = |low: f32, high: f32, limit: usize| {
        (low - 0.5).ceil() as usize..((high + 0.5).floor() as usize).min(limit)
    };
    let slopes = Vec3f::new(b.y - c.y, c.y - a.y, a.y - b.y) / area;
    for row in pixels(a.y.min(b.y).min(c.y), a.y.max(b.y).max(c.y), height) {
        let y = row as f32 + 0.5;
        // Each edge is taken from its upper end, so that neighbours agree on it and leave no gap.
        let edges =
            [(a, b), (b, c), (c, a)].map(|(from, to)| if from.y < to.y { (from, to) } else { (to, from) });
        let crossings = edges.iter().filter(|(top, bottom)| top.y <= y && y <= bottom.y && top.y < bottom.y);
        let crossings =
            crossings.map(|(top, bottom)| top.x + (bottom.x - top.x) * ((y - top.y) / (bottom.y - top.y)));
        let (left, right) =
            crossings.fold((f32::MAX, f32::MIN), |(left, right), x| (left.min(x), right.max(x)));
        let at_a = Vec3f::x() + Vec3f::new(c.x - b.x, a.x - c.x, b.x - a.x) * ((y - a.y) / area);
        pixels(left, right, width)
            .for_each(|column| visit(row * width + column, at_a + slopes * (column as f32 + 0.5 - a.x)));
    }
}

/// A box filter along the rows. The result is transposed, so twice over blurs both ways.
fn blur_and_transpose(values: &[f32], width: usize, radius: usize) -> Vec<f32> {
    let (mut blurred, height) = (vec![0.0; values.len()], values.len() / width);
    for (y, row) in values.chunks(width).enumerate().filter(|(_, row)| row.iter().any(|&value| value > 0.0)) {
        let mut sum: f32 = row.iter().take(radius).sum();
        for x in 0..width {
            sum += row.get(x + radius).unwrap_or(&0.0) - row.get(x.wrapping_sub(radius + 1)).unwrap_or(&0.0);
            blurred[x * height + y] = sum / (2 * radius + 1) as f32;
        }
    }
    blurred
}

impl Renderer {
    /// Values within `range` get the colours of the scale.
    pub fn new(camera: Camera, range: [f32; 2], size: [usize; 2]) -> Self {
        let backdrop = (0..size[0] * size[1])
            .map(|pixel| ground_color(&camera, [pixel % size[0], pixel / size[0]]))
            .collect();
        Self { camera, range, size, backdrop }
    }

    pub fn draw(&self, shot: &Shot) -> Picture {
        let fine = self.size.map(|side| side * SAMPLES);
        let mut samples = vec![(f32::MIN, Rgb::zeros()); fine[0] * fine[1]];
        let key = self.camera.turn(SUN + Vec3f::new(0.2, -0.2, 0.6)).normalize();
        let glint = (key + Vec3f::z()).normalize();
        self.visit_faces(
            shot,
            |point| point,
            |corners| {
                let (depths, fractions) = (
                    Vec3f::from(corners.map(|corner| corner.at.z)),
                    Vec3f::from(corners.map(|corner| corner.fraction)),
                );
                fill(corners.map(|corner| corner.at * SAMPLES as f32), fine, |index, weights| {
                    if depths.dot(&weights) > samples[index].0 {
                        let normal = (corners[0].normal * weights.x
                            + corners[1].normal * weights.y
                            + corners[2].normal * weights.z)
                            .normalize();
                        // Both sides of a face are lit, as a cloth or an inverted element needs.
                        let normal = if normal.z < 0.0 { -normal } else { normal };
                        let light = 0.38 + 0.55 * normal.dot(&key).max(0.0) + 0.2 * normal.z;
                        let paint = if fractions.x == SCENERY {
                            OBSTACLE
                        } else {
                            field_color(fractions.dot(&weights))
                        };
                        let color = (paint * light).add_scalar(0.16 * normal.dot(&glint).max(0.0).powi(32));
                        samples[index] = (depths.dot(&weights), color.map(|channel| channel.min(1.0)));
                    }
                });
            },
        );
        let shade = self.shadow(shot);
        let pixel = |index: usize| {
            let (corner, ground) = (
                SAMPLES * (index / self.size[0] * fine[0] + index % self.size[0]),
                self.backdrop[index] * (1.0 - SHADOW_DARKNESS * shade[index]),
            );
            let block = (0..SAMPLES * SAMPLES)
                .map(|sample| samples[corner + sample / SAMPLES * fine[0] + sample % SAMPLES]);
            to_bytes(
                block.map(|(depth, color)| if depth > f32::MIN { color } else { ground }).sum::<Rgb>()
                    / (SAMPLES * SAMPLES) as f32,
            )
        };
        Picture { size: self.size, pixels: (0..shade.len()).map(pixel).collect() }
    }

    /// How much of each pixel of the ground is in shadow.
    fn shadow(&self, shot: &Shot) -> Vec<f32> {
        let (mut mask, [width, height]) = (vec![0.0; self.backdrop.len()], self.size);
        self.visit_faces(
            shot,
            |point| self.camera.shadow(point),
            |corners| fill(corners.map(|corner| corner.at), self.size, |index, _| mask[index] = 1.0),
        );
        let radius = (SHADOW_BLUR * height as f32).ceil() as usize;
        [width, height, width, height]
            .into_iter()
            .fold(mask, |mask, length| blur_and_transpose(&mask, length, radius))
    }

    /// Calls `visit` with each triangle on the screen, once `place` has moved its points. A line is two of them,
    /// with the normals of a tube.
    fn visit_faces(
        &self,
        shot: &Shot,
        place: impl Fn(Vec3f) -> Vec3f,
        mut visit: impl FnMut([ScreenVertex; 3]),
    ) {
        let shown = |(&point, &value): (&Vec3f, &f32)| {
            if value == SCENERY { point } else { self.camera.confine(point) }
        };
        let points: Vec<Vec3f> = shot
            .points
            .iter()
            .zip(&shot.values)
            .map(|node| self.camera.project(place(shown(node))))
            .collect();
        let fraction =
            |node: u32| (shot.values[node as usize] - self.range[0]) / (self.range[1] - self.range[0]);
        let normal = |face: &[u32; 3]| {
            let [a, b, c] = face.map(|node| points[node as usize]);
            (b - a).cross(&(c - a)).try_normalize(0.0).unwrap_or(Vec3f::z())
        };
        let normals: Vec<Vec3f> = shot.triangles.iter().map(normal).collect();
        let mut around = vec![Vec::new(); points.len()];
        for (face, normal) in shot.triangles.iter().zip(&normals) {
            for &node in face {
                around[node as usize].push(normal);
            }
        }
        for (face, own) in shot.triangles.iter().zip(&normals) {
            visit(face.map(|node| {
                let smooth = around[node as usize].iter().copied().filter(|other| other.dot(own) > CREASE);
                ScreenVertex {
                    at: points[node as usize],
                    normal: smooth.sum::<Vec3f>().normalize(),
                    fraction: fraction(node),
                }
            }));
        }
        let fineness = (FEW_LINES / shot.lines.len() as f32).sqrt().min(1.0);
        let radius = (LINE_RADIUS * fineness * self.size[1] as f32).max(1.0);
        for &[from, to] in &shot.lines {
            let span = points[to as usize] - points[from as usize];
            let along = Vec3f::new(span.x, span.y, 0.0).try_normalize(0.0).unwrap_or(Vec3f::x());
            let [a, b, c, d] = [(from, -1.0, -1.0), (from, -1.0, 1.0), (to, 1.0, 1.0), (to, 1.0, -1.0)].map(
                |(node, end, side)| {
                    let across = Vec3f::new(-along.y, along.x, 0.0) * side;
                    ScreenVertex {
                        at: points[node as usize] + (across + 0.5 * end * along) * radius,
                        normal: across + 0.6 * Vec3f::z(),
                        fraction: fraction(node),
                    }
                },
            );
            visit([a, b, c]);
            visit([a, c, d]);
        }
    }
}

/// A grid of a round spacing, which fades with distance from the motion.
fn ground_color(camera: &Camera, [x, y]: [usize; 2]) -> Rgb {
    let (point, size) = (camera.ground_at(x as f32 + 0.5, y as f32 + 0.5), camera.world.size());
    let spacing = 10f32.powf((0.4 * size).log10().floor());
    let pixels_from_line = |coordinate: f32| {
        (coordinate / spacing - (coordinate / spacing).round()).abs()
            * spacing
            * camera.scale
            * camera.foreshortening()
    };
    let line = (1.0 - pixels_from_line(point.x).min(pixels_from_line(point.z))).max(0.0);
    let distance = (point - camera.world.center()).xz().norm() / size;
    PAPER.lerp(&(GROUND * (1.0 - 0.07 * line)), (-(distance * distance)).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_triangles_cover_a_square_and_weights_give_back_the_pixel() {
        let [a, b, c, d] =
            [(1.0, 1.0), (7.0, 1.0), (7.0, 5.0), (1.0, 5.0)].map(|(x, y)| Vec3f::new(x, y, 0.0));
        let mut covered = [false; 64];
        for corners in [[a, b, c], [a, d, c]] {
            fill(corners, [8, 8], |index, weights| {
                let center = corners[0] * weights.x + corners[1] * weights.y + corners[2] * weights.z;
                assert!(
                    (center - Vec3f::new((index % 8) as f32 + 0.5, (index / 8) as f32 + 0.5, 0.0)).norm()
                        < 1e-5
                );
                covered[index] = true;
            });
        }
        assert_eq!(covered.iter().filter(|covered| **covered).count(), 24);
    }
}
