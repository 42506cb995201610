//! Pixels, and the text and the colour bar that go on them.

use super::Vec3f;
use crate::format::short;
use crate::report::plot::{encode_png, rasterize, text_width};

/// Red, green and blue from 0 to 1.
pub type Rgb = Vec3f;

pub const PAPER: Rgb = Rgb::new(0.97, 0.975, 0.985);
pub const INK: Rgb = Rgb::new(0.1, 0.1, 0.1);

/// Viridis, which is safe for colour-blind readers, without its darkest end, on which shading does not show.
pub fn field_color(fraction: f32) -> Rgb {
    const STOPS: [[f32; 3]; 7] = [
        [0.25, 0.27, 0.53],
        [0.19, 0.41, 0.56],
        [0.14, 0.54, 0.55],
        [0.13, 0.66, 0.52],
        [0.33, 0.77, 0.41],
        [0.65, 0.86, 0.21],
        [0.99, 0.91, 0.14],
    ];
    if fraction.is_nan() {
        return Rgb::new(0.85, 0.58, 0.36);
    }
    let place = fraction.clamp(0.0, 0.9999) * (STOPS.len() - 1) as f32;
    Rgb::from(STOPS[place as usize]).lerp(&STOPS[place as usize + 1].into(), place.fract())
}

#[derive(Clone)]
pub struct Picture {
    pub size: [usize; 2],
    pub pixels: Vec<[u8; 3]>,
}

pub fn to_bytes(color: Rgb) -> [u8; 3] {
    [color.x, color.y, color.z].map(|channel| (channel * 255.0 + 0.5) as u8)
}

impl Picture {
    pub fn blank(size: [usize; 2]) -> Self {
        Self { size, pixels: vec![to_bytes(PAPER); size[0] * size[1]] }
    }

    /// Mixes the fraction `alpha` of `color` into a pixel. A pixel outside the picture is ignored.
    pub fn blend(&mut self, [x, y]: [i32; 2], color: Rgb, alpha: f32) {
        if (0..self.size[0] as i32).contains(&x) && (0..self.size[1] as i32).contains(&y) {
            let pixel = &mut self.pixels[y as usize * self.size[0] + x as usize];
            *pixel = to_bytes(Rgb::from(pixel.map(|channel| f32::from(channel) / 255.0)).lerp(&color, alpha));
        }
    }

    /// Copies in `other`, which must fit, with its top left corner here.
    pub fn paste(&mut self, other: &Self, [left, top]: [usize; 2]) {
        for (row, pixels) in other.pixels.chunks(other.size[0]).enumerate() {
            self.pixels[(top + row) * self.size[0] + left..][..pixels.len()].copy_from_slice(pixels);
        }
    }

    /// A line of text, made smaller where it would run off the right edge.
    pub fn write(&mut self, text: &str, [left, middle]: [f32; 2], size: f32, color: Rgb) {
        let size = size
            * ((self.size[0] as f32 - left - 0.5 * size) / text_width(text, size.into()) as f32)
                .clamp(0.3, 1.0);
        // On a translucent ground, so that it can be read over a body.
        let (width, half) = (text_width(text, size.into()) as i32, (0.65 * size) as i32);
        for (x, y) in (-2..width + 3).flat_map(|x| (-half..half).map(move |y| (x, y))) {
            self.blend([left as i32 + x, middle as i32 + y], PAPER, 0.7);
        }
        rasterize(text, size.into(), |[x, y], coverage| {
            self.blend([left as i32 + x, middle as i32 + y], color, coverage)
        });
    }

    /// The name of a field and its colours from `low` to `high`, along the bottom, in text of this `size`.
    pub fn add_legend(&mut self, name: &str, [low, high]: [f32; 2], size: f32) {
        let (start, middle) = (format!("{name}   {}", short(low.into())), self.size[1] as f32 - size);
        let (left, length) = (
            size + text_width(&start, size.into()) as f32 + 0.5 * size,
            (0.25 * self.size[0] as f32).floor(),
        );
        self.write(&start, [size, middle], size, INK);
        for (x, y) in (0..length as i32).flat_map(|x| (0..(0.8 * size) as i32).map(move |y| (x, y))) {
            self.blend(
                [left as i32 + x, (middle - 0.4 * size) as i32 + y],
                field_color(x as f32 / length),
                1.0,
            );
        }
        self.write(&short(high.into()), [left + length + 0.5 * size, middle], size, INK);
    }

    /// The picture, box-filtered by a whole factor to at most this `width`.
    pub fn shrunk(&self, width: usize) -> Self {
        let factor = self.size[0].div_ceil(width).min(self.size[1]);
        let size = self.size.map(|side| side / factor);
        let mean = |index: usize| {
            let corner = factor * (index / size[0] * self.size[0] + index % size[0]);
            let block = (0..factor).flat_map(|row| &self.pixels[corner + row * self.size[0]..][..factor]);
            block
                .fold([0; 3], |sum, pixel| {
                    [0, 1, 2].map(|channel| sum[channel] + usize::from(pixel[channel]))
                })
                .map(|sum| (sum / (factor * factor)) as u8)
        };
        Self { size, pixels: (0..size[0] * size[1]).map(mean).collect() }
    }

    pub fn to_png(&self) -> Vec<u8> {
        encode_png(self.pixels.as_flattened(), self.size.map(|side| side as u32))
    }
}
