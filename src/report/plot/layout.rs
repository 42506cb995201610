//! Where a figure's title, panels, legend and caption go.

use super::canvas::{Canvas, Point, Text, text_width};
use super::panel::{self, Frame, LABEL_SIZE, TICK_SIZE};
use super::{Color, Figure};
use plotters::style::text_anchor::HPos;

const WIDTH: f64 = 900.0;
const MARGIN: f64 = 16.0;
const TITLE_SIZE: f64 = 16.0;
const CAPTION_SIZE: f64 = 11.5;
const LINE_SPACING: f64 = 1.45;
const LEGEND_SAMPLE: f64 = 28.0;
const WIDEST_LEGEND_TEXT: f64 = 170.0;

/// The room above a panel for its title, below it for its tick labels, and to its left for its axis.
const ABOVE_PANEL: f64 = 26.0;
const BELOW_PANEL: f64 = 24.0;
const LEFT_OF_PANEL: f64 = 96.0;
const BETWEEN_COLUMNS: f64 = 16.0;

/// Longer titles, legends and captions are cut short, to keep the picture a sensible size.
const MOST_LINES: usize = 24;

pub struct Layout<'a> {
    figure: &'a Figure,
    title: Vec<String>,
    caption: Vec<String>,
    /// The lines of each legend entry.
    legend: Vec<Vec<String>>,
    frames: Vec<Frame>,
    legend_corner: Point,
    caption_top: f64,
}

impl<'a> Layout<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let title = wrap(&figure.title, TITLE_SIZE, WIDTH - 2.0 * MARGIN);
        let legend: Vec<_> = figure
            .legend
            .iter()
            .take(MOST_LINES)
            .map(|(label, _)| wrap(label, TICK_SIZE, WIDEST_LEGEND_TEXT))
            .collect();
        let legend_width = legend
            .iter()
            .flatten()
            .map(|line| text_width(line, TICK_SIZE) + LEGEND_SAMPLE + 26.0)
            .fold(10.0, f64::max);
        let (columns, right) = (figure.columns.max(1), WIDTH - MARGIN - legend_width);
        let rows = figure.panels.len().div_ceil(columns);
        let width = (right - LEFT_OF_PANEL + BETWEEN_COLUMNS) / columns as f64 - BETWEEN_COLUMNS;
        let height = match rows {
            _ if let Some(aspect) = figure.panels.iter().find_map(|panel| panel.aspect) => aspect * width,
            1 => 400.0,
            _ => 220.0,
        };
        let top = MARGIN + title.len() as f64 * TITLE_SIZE * LINE_SPACING + ABOVE_PANEL;
        let frame = |index: usize| {
            let left = LEFT_OF_PANEL + (index % columns) as f64 * (width + BETWEEN_COLUMNS);
            let top = top + (index / columns) as f64 * (height + ABOVE_PANEL + BELOW_PANEL);
            Frame { left, top, width, height, has_y_labels: index.is_multiple_of(columns) }
        };
        let frames: Vec<Frame> = (0..figure.panels.len()).map(frame).collect();
        let bottom = frames.last().map_or(top, |last| last.top + height) + BELOW_PANEL + 2.0 * LABEL_SIZE;
        let caption_top = bottom.max(top + legend.iter().map(|lines| entry_height(lines)).sum::<f64>()) + 8.0;
        let caption = wrap(&figure.caption, CAPTION_SIZE, WIDTH - 2.0 * MARGIN);
        Self { figure, title, caption, legend, frames, legend_corner: [right + 18.0, top], caption_top }
    }

    pub fn size(&self) -> Point {
        [WIDTH, (self.caption_top + self.caption.len() as f64 * CAPTION_SIZE * LINE_SPACING + MARGIN).ceil()]
    }

    pub fn draw(&self, canvas: &mut dyn Canvas) {
        canvas.rectangle([0.0, 0.0], self.size(), Color::WHITE);
        paragraph(canvas, &self.title, [MARGIN, MARGIN], TITLE_SIZE, Color::INK);
        for (contents, frame) in self.figure.panels.iter().zip(&self.frames) {
            panel::draw(canvas, contents, frame);
        }
        self.label_horizontal_axes(canvas);
        let [left, mut top] = self.legend_corner;
        for (lines, (_, style)) in self.legend.iter().zip(&self.figure.legend) {
            panel::draw_sample(canvas, style, [left, top + 0.5 * TICK_SIZE * LINE_SPACING], LEGEND_SAMPLE);
            paragraph(canvas, lines, [left + LEGEND_SAMPLE + 8.0, top], TICK_SIZE, Color::INK);
            top += entry_height(lines);
        }
        paragraph(canvas, &self.caption, [MARGIN, self.caption_top], CAPTION_SIZE, Color::GREY);
    }

    /// Neighbouring columns with the same label share it.
    fn label_horizontal_axes(&self, canvas: &mut dyn Canvas) {
        let Some(last) = self.frames.last() else { return };
        let columns: Vec<_> =
            self.figure.panels.iter().zip(&self.frames).take(self.figure.columns.max(1)).collect();
        for run in columns.chunk_by(|a, b| a.0.x.label() == b.0.x.label()) {
            let middle = 0.5 * (run[0].1.left + run[run.len() - 1].1.left + last.width);
            canvas.text(Text::new(
                run[0].0.x.label(),
                [middle, last.top + last.height + BELOW_PANEL + LABEL_SIZE],
                LABEL_SIZE,
                HPos::Center,
            ));
        }
    }
}

fn entry_height(lines: &[String]) -> f64 {
    lines.len() as f64 * TICK_SIZE * LINE_SPACING + 7.0
}

fn paragraph(canvas: &mut dyn Canvas, lines: &[String], [left, top]: Point, size: f64, color: Color) {
    for (index, line) in lines.iter().enumerate() {
        canvas.text(Text {
            color,
            ..Text::new(line, [left, top + (index as f64 + 0.5) * size * LINE_SPACING], size, HPos::Left)
        });
    }
}

fn wrap(text: &str, size: f64, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace().take(40 * MOST_LINES) {
        match lines.last_mut() {
            Some(line) if text_width(&format!("{line} {word}"), size) <= width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(panel::shorten(word, size, width)),
        }
    }
    lines.truncate(MOST_LINES);
    lines
}
