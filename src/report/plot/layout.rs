//! Where a figure's title, panels, legend and caption go.

use super::canvas::{Canvas, Point, Text, text_width};
use super::panel::{self, Frame, LABEL_SIZE, TICK_SIZE};
use super::{Color, Figure, Style};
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

/// A column with a vertical axis of its own widens the figure by this much.
const EXTRA_COLUMN: f64 = 240.0;

/// Longer titles, legends and captions are cut short, to keep the picture a sensible size.
const MOST_LINES: usize = 24;

pub struct Layout<'a> {
    figure: &'a Figure,
    title: Vec<String>,
    caption: Vec<String>,
    legends: Vec<PlacedLegend<'a>>,
    frames: Vec<Frame>,
    width: f64,
    legend_left: f64,
    caption_top: f64,
}

struct PlacedLegend<'a> {
    top: f64,
    /// The lines of each entry. A heading has no style.
    entries: Vec<(Vec<String>, Option<&'a Style>)>,
}

impl<'a> PlacedLegend<'a> {
    fn new(heading: Option<&String>, entries: &'a [(String, Style)]) -> Self {
        let entries = entries.iter().take(MOST_LINES).map(|(label, style)| (label, Some(style)));
        let entries = heading.map(|heading| (heading, None)).into_iter().chain(entries);
        Self {
            top: 0.0,
            entries: entries
                .map(|(label, style)| (wrap(label, TICK_SIZE, WIDEST_LEGEND_TEXT), style))
                .collect(),
        }
    }

    fn width(&self) -> f64 {
        let lines = self.entries.iter().flat_map(|(lines, _)| lines);
        lines.map(|line| text_width(line, TICK_SIZE) + LEGEND_SAMPLE + 26.0).fold(10.0, f64::max)
    }

    fn height(&self) -> f64 {
        self.entries.iter().map(|(lines, _)| entry_height(lines)).sum()
    }

    fn draw(&self, canvas: &mut dyn Canvas, left: f64) {
        let mut top = self.top;
        for (lines, style) in &self.entries {
            if let Some(style) = style {
                panel::draw_sample(
                    canvas,
                    style,
                    [left, top + 0.5 * TICK_SIZE * LINE_SPACING],
                    LEGEND_SAMPLE,
                );
                paragraph(canvas, lines, [left + LEGEND_SAMPLE + 8.0, top], TICK_SIZE, Color::INK);
            } else {
                paragraph(canvas, lines, [left, top], LABEL_SIZE, Color::INK);
            }
            top += entry_height(lines);
        }
    }
}

impl<'a> Layout<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let (panels, columns) = (&figure.panels, figure.columns.max(1));
        let has_y_axis = |column: usize| {
            column == 0 || panels.get(column).is_some_and(|own| own.y.label() != panels[column - 1].y.label())
        };
        let gap = |column: usize| if has_y_axis(column) { LEFT_OF_PANEL } else { BETWEEN_COLUMNS };
        let gaps_up_to = |column: usize| (0..=column).map(gap).sum::<f64>();
        let whole_width =
            WIDTH + EXTRA_COLUMN * (1..columns).filter(|&column| has_y_axis(column)).count() as f64;
        let title = wrap(&figure.title, TITLE_SIZE, whole_width - 2.0 * MARGIN);
        let top = MARGIN + title.len() as f64 * TITLE_SIZE * LINE_SPACING + ABOVE_PANEL;

        let common = PlacedLegend { top, ..PlacedLegend::new(None, &figure.legend) };
        let of_rows = panels.iter().enumerate().filter_map(|(index, panel)| {
            panel
                .legend
                .as_ref()
                .map(|legend| (index, PlacedLegend::new(Some(&legend.heading), &legend.entries)))
        });
        let of_rows: Vec<(usize, PlacedLegend)> = of_rows.collect();
        let right =
            whole_width - MARGIN - of_rows.iter().map(|(_, own)| own.width()).fold(common.width(), f64::max);
        let width = (right - gaps_up_to(columns - 1)) / columns as f64;
        let height = match panels.len().div_ceil(columns) {
            _ if let Some(aspect) = panels.iter().find_map(|panel| panel.aspect) => aspect * width,
            1 => 400.0,
            _ => 220.0,
        };
        // A row's legend may reach down beside its tick labels.
        let height = of_rows.iter().map(|(_, own)| own.height() - BELOW_PANEL).fold(height, f64::max);
        let frame = |index: usize| {
            let (row, column) = (index / columns, index % columns);
            let left = gaps_up_to(column) + column as f64 * width;
            let top = top + row as f64 * (height + ABOVE_PANEL + BELOW_PANEL);
            Frame { left, top, width, height, has_y_labels: has_y_axis(column) }
        };
        let frames: Vec<Frame> = (0..panels.len()).map(frame).collect();
        let bottom = frames.last().map_or(top, |last| last.top + height) + BELOW_PANEL + 2.0 * LABEL_SIZE;
        let caption_top = bottom.max(top + common.height()) + 8.0;
        let caption = wrap(&figure.caption, CAPTION_SIZE, whole_width - 2.0 * MARGIN);
        let of_rows =
            of_rows.into_iter().map(|(index, legend)| PlacedLegend { top: frames[index].top, ..legend });
        let legends = of_rows.chain([common]).collect();
        Self {
            figure,
            title,
            caption,
            legends,
            frames,
            width: whole_width,
            legend_left: right + 18.0,
            caption_top,
        }
    }

    pub fn size(&self) -> Point {
        [
            self.width,
            (self.caption_top + self.caption.len() as f64 * CAPTION_SIZE * LINE_SPACING + MARGIN).ceil(),
        ]
    }

    pub fn draw(&self, canvas: &mut dyn Canvas) {
        canvas.rectangle([0.0, 0.0], self.size(), Color::WHITE);
        paragraph(canvas, &self.title, [MARGIN, MARGIN], TITLE_SIZE, Color::INK);
        for (contents, frame) in self.figure.panels.iter().zip(&self.frames) {
            panel::draw(canvas, contents, frame);
        }
        self.label_horizontal_axes(canvas);
        for legend in &self.legends {
            legend.draw(canvas, self.legend_left);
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
