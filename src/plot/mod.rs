//! Figures as plain data, and their rendering to SVG and PNG.

mod axis;
mod canvas;
mod layout;
mod panel;
mod style;
mod trace;

pub use axis::Axis;
pub use canvas::{encode_png, rasterize, text_width};
pub use style::{Color, Line, Marker, Style};
pub use trace::Trace;

use canvas::{Png, Svg};

/// One or more panels, with a legend beside them, where it hides no data, and a caption below.
#[derive(Default)]
pub struct Figure {
    pub title: String,
    pub caption: String,
    pub panels: Vec<Panel>,
    /// Panels in a row. Panels side by side share their vertical axis.
    pub columns: usize,
    pub legend: Vec<(String, Style)>,
}

#[derive(Default)]
pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub tiles: Vec<Tile>,
    /// Rectangles that merge into one shape, under the grid.
    pub areas: Vec<Tile>,
    /// Whether it is as high as it is wide.
    pub is_square: bool,
}

/// A point that an axis cannot show breaks the line.
pub struct Series {
    pub points: Vec<[f64; 2]>,
    pub style: Style,
}

/// A filled rectangle, which may carry a marker.
pub struct Tile {
    pub x: [f64; 2],
    pub y: [f64; 2],
    pub style: Style,
}

impl Figure {
    pub fn to_svg(&self) -> String {
        let layout = layout::Layout::new(self);
        Svg::render(layout.size(), |canvas| layout.draw(canvas))
    }

    pub fn to_png(&self) -> Vec<u8> {
        let layout = layout::Layout::new(self);
        Png::render(layout.size(), |canvas| layout.draw(canvas))
    }
}
