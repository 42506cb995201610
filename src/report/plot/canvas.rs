//! The few shapes that figures are made of, on plotters' SVG and bitmap backends.
//!
//! Coordinates are in points from the top left.

use super::Color;
use crate::format::is_printable;
use ab_glyph::{Font, FontRef, ScaleFont};
use plotters::prelude::{
    BitMapBackend, DrawingBackend, FontTransform, RGBColor, SVGBackend, ShapeStyle, TextStyle,
};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color as _, FontDesc, FontFamily, FontStyle};
use std::sync::LazyLock;

pub type Point = [f64; 2];

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid"));

const IN_MEMORY: &str = "drawing into memory succeeds";

/// A line of text, centred across its direction on `at`.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub text: &'a str,
    pub at: Point,
    pub size: f64,
    pub color: Color,
    pub anchor: HPos,
    /// Reading upward.
    pub upright: bool,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str, at: Point, size: f64, anchor: HPos) -> Self {
        Self { text, at, size, anchor, color: Color::INK, upright: false }
    }
}

pub trait Canvas {
    fn rectangle(&mut self, low: Point, high: Point, color: Color);
    fn disc(&mut self, center: Point, radius: f64, color: Color);
    fn path(&mut self, points: &[Point], width: f64, color: Color);
    fn text(&mut self, text: Text);
}

fn font_at(size: f64) -> impl ScaleFont<&'static FontRef<'static>> {
    FONT.as_scaled(size as f32 * FONT.height_unscaled() / FONT.units_per_em().unwrap_or(2048.0))
}

pub fn text_width(text: &str, size: f64) -> f64 {
    let font = font_at(size);
    text.chars().map(|c| f64::from(font.h_advance(font.glyph_id(c)))).sum()
}

/// Calls `cover` with each pixel of a line of text that starts at (0, 0), and its coverage from 0 to 1.
pub fn rasterize(text: &str, size: f64, mut cover: impl FnMut([i32; 2], f32)) {
    let (font, mut pen) = (font_at(size), 0.0);
    for id in text.chars().map(|c| font.glyph_id(c)) {
        if let Some(glyph) =
            font.outline_glyph(id.with_scale_and_position(font.scale(), (pen, 0.3 * size as f32)))
        {
            let corner = glyph.px_bounds().min;
            glyph.draw(|column, row, coverage| {
                cover([corner.x as i32 + column as i32, corner.y as i32 + row as i32], coverage.min(1.0))
            });
        }
        pen += font.h_advance(id);
    }
}

pub fn encode_png(pixels: &[u8], [width, height]: [u32; 2]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::FilterType::Up);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels)).expect(IN_MEMORY);
    bytes
}

fn rgb(Color(hex): Color) -> RGBColor {
    RGBColor((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

/// The backends take whole numbers, so they work on a grid of `scale` units to a point.
fn on_grid([x, y]: Point, scale: f64) -> (i32, i32) {
    ((x * scale).round() as i32, (y * scale).round() as i32)
}

pub struct Svg<'a>(SVGBackend<'a>);

impl Svg<'_> {
    const SCALE: f64 = 10.0;

    pub fn render(size: Point, draw: impl FnOnce(&mut dyn Canvas)) -> String {
        let (mut text, (width, height)) = (String::new(), on_grid(size, Self::SCALE));
        draw(&mut Svg(SVGBackend::with_string(&mut text, (width as u32, height as u32))));
        let natural = format!("width=\"{}\" height=\"{}\" stroke-linejoin=\"round\"", size[0], size[1]);
        text.replacen(&format!("width=\"{width}\" height=\"{height}\""), &natural, 1)
    }
}

impl Canvas for Svg<'_> {
    fn rectangle(&mut self, low: Point, high: Point, color: Color) {
        self.0
            .draw_rect(on_grid(low, Self::SCALE), on_grid(high, Self::SCALE), &rgb(color), true)
            .expect(IN_MEMORY);
    }

    fn disc(&mut self, center: Point, radius: f64, color: Color) {
        self.0
            .draw_circle(on_grid(center, Self::SCALE), (radius * Self::SCALE) as u32, &rgb(color), true)
            .expect(IN_MEMORY);
    }

    fn path(&mut self, points: &[Point], width: f64, color: Color) {
        let style: ShapeStyle = rgb(color).stroke_width((width * Self::SCALE) as u32);
        self.0.draw_path(points.iter().map(|&point| on_grid(point, Self::SCALE)), &style).expect(IN_MEMORY);
    }

    fn text(&mut self, Text { text, at, size, color, anchor, upright }: Text) {
        // plotters divides a font's size by 1.24 as it writes it.
        let font = FontDesc::new(
            FontFamily::Name("DejaVu Sans, Verdana, sans-serif"),
            1.24 * size * Self::SCALE,
            FontStyle::Normal,
        );
        let font = font.transform(if upright { FontTransform::Rotate270 } else { FontTransform::None });
        let style =
            TextStyle { font, color: rgb(color).to_backend_color(), pos: Pos::new(anchor, VPos::Center) };
        self.0
            .draw_text(
                &text.replace(|character| !is_printable(character), " "),
                &style,
                on_grid(at, Self::SCALE),
            )
            .expect(IN_MEMORY);
    }
}

/// Drawn at twice the final size and averaged down, since the backend does not smooth its edges.
pub struct Png<'a>(BitMapBackend<'a>);

impl Png<'_> {
    const SCALE: f64 = 3.5;

    pub fn render(size: Point, draw: impl FnOnce(&mut dyn Canvas)) -> Vec<u8> {
        let (width, height) = on_grid(size, Self::SCALE / 2.0);
        let (row, mut pixels) = (6 * width as usize, vec![255; 12 * (width * height) as usize]);
        draw(&mut Png(BitMapBackend::with_buffer(&mut pixels, (2 * width as u32, 2 * height as u32))));
        let mut halved = Vec::with_capacity(pixels.len() / 4);
        for (upper, lower) in pixels.chunks(2 * row).map(|rows| rows.split_at(row)) {
            for (a, b) in upper.as_chunks::<6>().0.iter().zip(lower.as_chunks::<6>().0) {
                halved.extend([0, 1, 2].map(|c| {
                    ((u16::from(a[c]) + u16::from(a[c + 3]) + u16::from(b[c]) + u16::from(b[c + 3])) / 4)
                        as u8
                }));
            }
        }
        encode_png(&halved, [width as u32, height as u32])
    }
}

impl Canvas for Png<'_> {
    fn rectangle(&mut self, low: Point, high: Point, color: Color) {
        self.0
            .draw_rect(on_grid(low, Self::SCALE), on_grid(high, Self::SCALE), &rgb(color), true)
            .expect(IN_MEMORY);
    }

    fn disc(&mut self, center: Point, radius: f64, color: Color) {
        let ((x, y), radius) = (on_grid(center, Self::SCALE), radius * Self::SCALE);
        for row in -(radius as i32)..=radius as i32 {
            let half = (radius * radius - f64::from(row * row)).sqrt() as i32;
            self.0
                .draw_rect((x - half, y + row), (x + half + 1, y + row + 1), &rgb(color), true)
                .expect(IN_MEMORY);
        }
    }

    /// The backend's own wide lines have spikes at sharp corners, so a round pen is dragged instead.
    fn path(&mut self, points: &[Point], width: f64, color: Color) {
        for pair in points.windows(2) {
            let ([x0, y0], [x1, y1], half) = (pair[0], pair[1], 0.5 * width);
            if x0 == x1 || y0 == y1 {
                self.rectangle(
                    [x0.min(x1) - half, y0.min(y1) - half],
                    [x0.max(x1) + half, y0.max(y1) + half],
                    color,
                );
                continue;
            }
            let stamps = ((x1 - x0).hypot(y1 - y0) * Self::SCALE / 1.5).ceil();
            for fraction in (0..=stamps as usize).map(|stamp| stamp as f64 / stamps) {
                self.disc([x0 + fraction * (x1 - x0), y0 + fraction * (y1 - y0)], half, color);
            }
        }
    }

    /// The backend's own text drops each glyph's side bearing, so glyphs are placed here.
    fn text(&mut self, Text { text, at, size, color, anchor, upright }: Text) {
        let (size, (x, y)) = (size * Self::SCALE, on_grid(at, Self::SCALE));
        let fraction = match anchor {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        let start = (fraction * text_width(text, size)).round() as i32;
        rasterize(text, size, |[along, down], coverage| {
            let pixel = if upright { (x + down, y - along + start) } else { (x + along - start, y + down) };
            self.0.draw_pixel(pixel, rgb(color).mix(coverage.into()).to_backend_color()).expect(IN_MEMORY);
        });
    }
}
