//! Figures as plain data, and their rendering to SVG and PNG.

mod axis;
mod canvas;
mod layout;
mod panel;
mod rows;
mod style;
mod trace;

pub use axis::Axis;
pub use canvas::{Canvas, Text, encode_png, rasterize, text_width};
pub use panel::{Frame, draw_contents};
pub use style::{Color, Line, Marker, Style};
pub use trace::Trace;

use canvas::{Png, Svg};

/// One or more panels, with a legend beside them, where it hides no data, and a caption below.
#[derive(Default)]
pub struct Figure {
    pub title: String,
    pub caption: String,
    pub panels: Vec<Panel>,
    /// Panels in a row. Panels side by side whose vertical axes have one label share that axis.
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
    pub labels: Vec<Label>,
    /// The ratio of height to width, where that matters.
    pub aspect: Option<f64>,
    /// For the last panel of a row that has a legend of its own.
    pub legend: Option<RowLegend>,
}

pub struct RowLegend {
    pub heading: String,
    pub entries: Vec<(String, Style)>,
}

/// A polyline with markers. A point that an axis cannot show breaks the line.
#[derive(Clone)]
pub struct Series {
    pub points: Vec<[f64; 2]>,
    pub style: Style,
}

/// A name beside a point.
pub struct Label {
    pub text: String,
    pub at: [f64; 2],
    /// The unit vector from the point toward the text.
    pub side: [f64; 2],
}

/// A filled rectangle, which may carry a marker.
pub struct Tile {
    pub x: [f64; 2],
    pub y: [f64; 2],
    pub style: Style,
}

impl Panel {
    /// A panel around `points` in a plane, with one scale on both axes. Without an `aspect`, it takes one that suits them.
    pub fn of_plane<'a>(points: impl Iterator<Item = &'a [f64; 2]>, aspect: Option<f64>) -> Self {
        let [low, high] = points.fold([[f64::MAX; 2], [f64::MIN; 2]], |[low, high], point| {
            [[0, 1].map(|axis| low[axis].min(point[axis])), [0, 1].map(|axis| high[axis].max(point[axis]))]
        });
        let [width, height] = [0, 1].map(|axis| (high[axis] - low[axis]).max(1e-50));
        let aspect = aspect.unwrap_or((height / width).clamp(0.4, 0.9));
        let half = 0.62 * width.max(height / aspect);
        let [x, y] = [("x", 0, half), ("y", 1, half * aspect)].map(|(label, axis, half)| {
            let middle = 0.5 * (low[axis] + high[axis]);
            Axis::linear(label).within(middle - half, middle + half)
        });
        Self { x, y, aspect: Some(aspect), ..Self::default() }
    }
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
