//! Drawing one panel: its grid, data, frame and ticks.

use super::axis::Ruler;
use super::canvas::{Canvas, Point, Text, text_width};
use super::{Color, Label, Line, Marker, Panel, Series, Style, Tile};
use plotters::style::text_anchor::HPos;
use std::f64::consts::TAU;

pub const LABEL_SIZE: f64 = 13.5;
pub const TICK_SIZE: f64 = 12.0;
const DASH: f64 = 6.0;
const LABEL_GAP: f64 = 12.0;

/// The rectangle that holds a panel's data.
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub has_y_labels: bool,
}

impl Frame {
    /// The point at these fractions of the width and the height, from the bottom left.
    fn at(&self, [x, y]: Point) -> Point {
        [self.left + x * self.width, self.top + (1.0 - y) * self.height]
    }
}

pub fn draw(canvas: &mut dyn Canvas, panel: &Panel, frame: &Frame) {
    let [x, y] = rulers(panel);
    let clipped = |[across, up]: Point| {
        frame.at([x.place(across), y.place(up)].map(|fraction| fraction.clamp(0.0, 1.0)))
    };
    for Tile { x: [left, right], y: [low, high], style } in &panel.areas {
        let ([left, top], [right, bottom]) = (clipped([*left, *high]), clipped([*right, *low]));
        // An overlap, so that no seam shows between neighbours.
        canvas.rectangle(
            [left, (top - 0.4).max(frame.top)],
            [right, bottom],
            style.fill.unwrap_or(Color::WHITE),
        );
    }
    draw_horizontal_axis(canvas, &x, frame, panel.tiles.is_empty());
    draw_vertical_axis(canvas, &y, frame, panel.tiles.is_empty());
    for Tile { x: [left, right], y: [low, high], style } in &panel.tiles {
        draw_tile(
            canvas,
            style,
            frame.at([x.place(*left), y.place(*high)]),
            frame.at([x.place(*right), y.place(*low)]),
        );
    }
    draw_contents(canvas, panel, frame);
    canvas.path(
        &[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]].map(|corner| frame.at(corner)),
        0.9,
        Color::INK,
    );
    let title = shorten(&panel.title, TICK_SIZE, frame.width);
    canvas.text(Text::new(
        &title,
        [frame.left + 0.5 * frame.width, frame.top - 11.0],
        TICK_SIZE,
        HPos::Center,
    ));
}

fn rulers(panel: &Panel) -> [Ruler<'_>; 2] {
    let values =
        |axis: usize| panel.series.iter().flat_map(|series| &series.points).map(move |point| point[axis]);
    [panel.x.fit(values(0)), panel.y.fit(values(1))]
}

/// Draws the series and labels of a panel, without axes or frame.
pub fn draw_contents(canvas: &mut dyn Canvas, panel: &Panel, frame: &Frame) {
    let [x, y] = rulers(panel);
    for Series { points, style } in &panel.series {
        let places: Vec<Point> = points.iter().map(|point| [x.place(point[0]), y.place(point[1])]).collect();
        for run in visible_runs(&places) {
            draw_line(
                canvas,
                style,
                &extremes_by_bucket(&run.into_iter().map(|place| frame.at(place)).collect::<Vec<_>>(), 0.5),
            );
        }
        for place in places.into_iter().filter(is_inside) {
            draw_marker(canvas, style, frame.at(place));
        }
    }
    for Label { text, at, side: [right, up] } in &panel.labels {
        let ([left, middle], half) =
            (frame.at([x.place(at[0]), y.place(at[1])]), 0.5 * text_width(text, TICK_SIZE));
        let start = [left - half + right * (half + LABEL_GAP), middle - up * (0.5 * TICK_SIZE + LABEL_GAP)];
        canvas.text(Text::new(text, start, TICK_SIZE, HPos::Left));
    }
}

fn draw_horizontal_axis(canvas: &mut dyn Canvas, ruler: &Ruler, frame: &Frame, grid: bool) {
    let ticks = ruler.ticks(((frame.width / 75.0) as usize).max(3));
    let room = frame.width / ticks.iter().filter(|tick| tick.label.is_some()).count().max(1) as f64;
    for tick in &ticks {
        let [x, y] = frame.at([tick.place, 0.0]);
        canvas.path(&[[x, y], [x, y + if tick.label.is_some() { 5.0 } else { 2.5 }]], 0.9, Color::INK);
        if let Some(label) = &tick.label {
            canvas.text(Text::new(&shorten(label, TICK_SIZE, room), [x, y + 16.0], TICK_SIZE, HPos::Center));
            if grid {
                canvas.path(&[[x, y], [x, frame.top]], 0.7, Color::GRID);
            }
        }
    }
    for (value, name) in
        ruler.axis.landmarks.iter().filter(|(value, _)| (0.0..=1.0).contains(&ruler.place(*value)))
    {
        let [x, y] = frame.at([ruler.place(*value), 1.0]);
        canvas.path(&[[x, y], [x, y - 4.0]], 0.9, Color::GREY);
        canvas.text(Text { color: Color::GREY, ..Text::new(name, [x, y - 13.0], TICK_SIZE, HPos::Center) });
    }
}

fn draw_vertical_axis(canvas: &mut dyn Canvas, ruler: &Ruler, frame: &Frame, grid: bool) {
    let ticks = ruler.ticks((frame.height / 36.0) as usize);
    let widest = ticks
        .iter()
        .flat_map(|tick| &tick.label)
        .map(|label| text_width(label, TICK_SIZE))
        .fold(30.0, f64::max);
    for tick in ticks {
        let [x, y] = frame.at([0.0, tick.place]);
        canvas.path(&[[x, y], [x - if tick.label.is_some() { 5.0 } else { 2.5 }, y]], 0.9, Color::INK);
        if grid && tick.label.is_some() {
            canvas.path(&[[x, y], [x + frame.width, y]], 0.7, Color::GRID);
        }
        if let Some(label) = tick.label.filter(|_| frame.has_y_labels) {
            canvas.text(Text::new(&label, [x - 8.0, y], TICK_SIZE, HPos::Right));
        }
    }
    if frame.has_y_labels {
        canvas.text(Text {
            upright: true,
            ..Text::new(
                ruler.axis.label(),
                [(frame.left - widest - 26.0).max(9.0), frame.top + 0.5 * frame.height],
                LABEL_SIZE,
                HPos::Center,
            )
        });
    }
}

/// What a legend shows of `style`, starting at `left`.
pub fn draw_sample(canvas: &mut dyn Canvas, style: &Style, [left, y]: Point, length: f64) {
    if style.fill.is_some() {
        return draw_tile(canvas, style, [left, y - 8.0], [left + length, y + 8.0]);
    }
    draw_line(canvas, style, &[[left, y], [left + length, y]]);
    draw_marker(
        canvas,
        style,
        [left + 0.5 * length, y + if style.marker == Marker::UpArrow { 10.0 } else { 0.0 }],
    );
}

fn draw_tile(canvas: &mut dyn Canvas, style: &Style, [left, top]: Point, [right, bottom]: Point) {
    let gap = (0.05 * (right - left).min(bottom - top)).min(0.4);
    canvas.rectangle(
        [left + gap, top + gap],
        [right - gap, bottom - gap],
        style.fill.unwrap_or(Color::WHITE),
    );
    if (right - left).min(bottom - top) > 6.0 {
        draw_marker(canvas, style, [0.5 * (left + right), 0.5 * (top + bottom)]);
    }
}

fn draw_line(canvas: &mut dyn Canvas, style: &Style, points: &[Point]) {
    match style.line {
        Line::None => {}
        Line::Solid(width) => canvas.path(points, width, style.color),
        Line::Dashed(width) => dashes(points).iter().for_each(|dash| canvas.path(dash, width, style.color)),
    }
}

fn draw_marker(canvas: &mut dyn Canvas, style: &Style, [x, y]: Point) {
    let mut stroke = |offsets: &[Point], width| {
        canvas.path(&offsets.iter().map(|[dx, dy]| [x + dx, y + dy]).collect::<Vec<_>>(), width, style.color)
    };
    match style.marker {
        Marker::None => {}
        Marker::Dot => canvas.disc([x, y], 3.4, style.color),
        Marker::Outline { corners, turn, radius } => {
            let angles = (0..=corners + 1).map(|corner| TAU * (turn + corner as f64 / corners as f64));
            stroke(
                &angles.map(|angle| [radius * angle.sin(), -radius * angle.cos()]).collect::<Vec<_>>(),
                1.5,
            );
        }
        Marker::Cross => {
            for slant in [2.5, -2.5] {
                stroke(&[[-2.5, -slant], [2.5, slant]], 0.9);
            }
        }
        Marker::BoldCross => {
            for slant in [4.0, -4.0] {
                stroke(&[[-4.0, -slant], [4.0, slant]], 1.8);
            }
        }
        Marker::UpArrow => {
            stroke(&[[0.0, -4.0], [0.0, -18.0], [-3.5, -12.0], [0.0, -18.0], [3.5, -12.0]], 1.5)
        }
    }
}

fn lerp(from: Point, to: Point, fraction: f64) -> Point {
    [0, 1].map(|axis| from[axis] + fraction * (to[axis] - from[axis]))
}

fn dashes(points: &[Point]) -> Vec<[Point; 2]> {
    let (mut dashes, mut travelled) = (Vec::new(), 0.0);
    for pair in points.windows(2) {
        let length = (pair[1][0] - pair[0][0]).hypot(pair[1][1] - pair[0][1]);
        let starts =
            std::iter::successors(Some(-(travelled % (2.0 * DASH))), |start| Some(start + 2.0 * DASH));
        let visible =
            starts.take_while(|&start| start < length).filter(|&start| start > -DASH && length > 0.0);
        dashes.extend(visible.map(|start| {
            [start.max(0.0), (start + DASH).min(length)].map(|end| lerp(pair[0], pair[1], end / length))
        }));
        travelled += length;
    }
    dashes
}

fn is_inside(place: &Point) -> bool {
    place.iter().all(|fraction| (-1e-9..=1.0 + 1e-9).contains(fraction))
}

/// The parts of a polyline that lie within the unit square, by Liang-Barsky clipping.
fn visible_runs(places: &[Point]) -> Vec<Vec<Point>> {
    let (mut runs, mut joined): (Vec<Vec<Point>>, _) = (Vec::new(), false);
    for pair in places.windows(2) {
        let (from, to) = (pair[0], pair[1]);
        let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
        for axis in 0..2 {
            let crossings = [-1e-9, 1.0 + 1e-9].map(|edge| (edge - from[axis]) / (to[axis] - from[axis]));
            enter = enter.max(crossings[0].min(crossings[1]));
            leave = leave.min(crossings[0].max(crossings[1]));
        }
        let visible = enter < leave && pair.as_flattened().iter().all(|fraction| fraction.is_finite());
        match runs.last_mut() {
            Some(run) if visible && joined => run.push(lerp(from, to, leave)),
            _ if visible => runs.push(vec![lerp(from, to, enter), lerp(from, to, leave)]),
            _ => {}
        }
        joined = visible && leave == 1.0;
    }
    runs
}

/// Of the points in each bucket of this `width`, keeps the highest and the lowest.
pub fn extremes_by_bucket(points: &[Point], width: f64) -> Vec<Point> {
    let columns = points.chunk_by(|a, b| (a[0] / width).floor() == (b[0] / width).floor());
    let extremes = |column: &[Point]| {
        let by_height = |a: &usize, b: &usize| column[*a][1].total_cmp(&column[*b][1]);
        let mut kept: Vec<usize> = [(0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height)]
            .into_iter()
            .flatten()
            .collect();
        kept.sort_unstable();
        kept.dedup();
        kept.into_iter().map(|index| column[index]).collect::<Vec<_>>()
    };
    columns.flat_map(extremes).collect()
}

/// `text`, cut short with an ellipsis if it is wider than `width`.
pub fn shorten(text: &str, size: f64, width: f64) -> String {
    if text_width(text, size) <= width {
        return text.to_owned();
    }
    let mut used = text_width("…", size);
    let fits = |c: &char| {
        used += text_width(&c.to_string(), size);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
