//! Videos of a plane, with a plot's panel for each picture.

use super::picture::{INK, Picture, Rgb};
use super::record;
use crate::error::Result;
use crate::report::plot::{Canvas, Color, Frame, Panel, Text, draw_contents, rasterize};

/// The shorter side of a picture, in the points that a plot is drawn in.
const POINTS: f64 = 360.0;

struct PictureCanvas {
    picture: Picture,
    /// In pixels for each point.
    scale: f64,
}

fn rgb(Color(hex): Color) -> Rgb {
    let [_, red, green, blue] = hex.to_be_bytes().map(|channel| f32::from(channel) / 255.0);
    Rgb::new(red, green, blue)
}

impl PictureCanvas {
    /// Fills all within `radius` of a segment, with an antialiased edge.
    fn stroke(&mut self, ends: [[f64; 2]; 2], radius: f64, color: Color) {
        let ([from, to], radius) =
            (ends.map(|end| nalgebra::Vector2::from(end) * self.scale), radius * self.scale);
        let [low, high] = [from.inf(&to).add_scalar(-radius - 1.0), from.sup(&to).add_scalar(radius + 1.0)];
        for (x, y) in
            (low.y as i32..=high.y as i32).flat_map(|y| (low.x as i32..=high.x as i32).map(move |x| (x, y)))
        {
            let (offset, span) = (nalgebra::Vector2::new(f64::from(x), f64::from(y)) - from, to - from);
            let along = (offset.dot(&span) / (span.norm_squared() + f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            let coverage = radius + 0.5 - (offset - span * along).norm();
            if coverage > 0.0 {
                self.picture.blend([x, y], rgb(color), coverage.min(1.0) as f32);
            }
        }
    }
}

impl Canvas for PictureCanvas {
    fn rectangle(&mut self, low: [f64; 2], high: [f64; 2], color: Color) {
        let [columns, rows] =
            [0, 1].map(|axis| (low[axis] * self.scale) as i32..(high[axis] * self.scale) as i32);
        for y in rows {
            for x in columns.clone() {
                self.picture.blend([x, y], rgb(color), 1.0);
            }
        }
    }

    fn disc(&mut self, center: [f64; 2], radius: f64, color: Color) {
        self.stroke([center; 2], radius, color);
    }

    fn path(&mut self, points: &[[f64; 2]], width: f64, color: Color) {
        for pair in points.windows(2) {
            self.stroke([pair[0], pair[1]], 0.5 * width, color);
        }
    }

    /// A panel's labels are all level, and start at their places.
    fn text(&mut self, Text { text, at, size, color, .. }: Text) {
        let [left, middle] = at.map(|place| (place * self.scale) as i32);
        rasterize(text, size * self.scale, |[x, y], coverage| {
            self.picture.blend([left + x, middle + y], rgb(color), coverage)
        });
    }
}

/// The contents of [`FILES`](super::FILES). `scene` gives each of the `count` panels, whose title is its caption.
pub fn animate(
    count: usize,
    size: [usize; 2],
    fps: f64,
    scene: &(dyn Fn(usize) -> Panel + Sync),
    on_progress: &dyn Fn(u64, u64),
) -> Result<[Vec<u8>; 3]> {
    let scale = size[0].min(size[1]) as f64 / POINTS;
    let [width, height] = size.map(|side| side as f64 / scale);
    let picture = |index: usize| {
        let (mut canvas, panel, text) =
            (PictureCanvas { picture: Picture::blank(size), scale }, scene(index), 14.0 * scale as f32);
        draw_contents(
            &mut canvas,
            &panel,
            &Frame { left: 0.0, top: 0.0, width, height, has_y_labels: false },
        );
        canvas.picture.write(&panel.title, [text, 1.1 * text], text, INK);
        Ok(canvas.picture)
    };
    record(count, size, fps, &picture, on_progress)
}
