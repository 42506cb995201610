//! One figure made of several that show the same quantities: a row for each, on shared axes.

use super::{Axis, Color, Figure, Line, Marker, Panel, RowLegend, Series, Style};

/// A curve with more points is a history, which would bury those in front of it. A figure with one has no backdrop.
const MOST_BACKDROP_POINTS: usize = 256;

const BACKDROP: Color = Color(0xCFCFCF);

impl Figure {
    /// Each of `rows` is a heading and a figure, whose panels go side by side. Each row keeps its own legend, and has
    /// the curves of the others in grey behind its own. The title and the caption are those of the first.
    pub fn of_rows(rows: Vec<(String, Self)>) -> Self {
        let Some((_, first)) = rows.first() else { return Self::default() };
        let columns = first.panels.len();
        let mut whole =
            Self { title: first.title.clone(), caption: first.caption.clone(), columns, ..Self::default() };
        let mut curves = rows.iter().flat_map(|(_, figure)| &figure.panels).flat_map(|panel| &panel.series);
        let mut backdrops = Vec::new();
        if curves.all(|series| series.points.len() <= MOST_BACKDROP_POINTS) {
            backdrops.extend(rows.iter().map(|(_, figure)| figure.backdrops()));
        }
        let mut has_backdrop = false;
        for (row, (heading, Self { mut panels, legend, .. })) in rows.into_iter().enumerate() {
            for (column, panel) in
                panels.iter_mut().enumerate().filter(|(_, panel)| !panel.x.has_categories())
            {
                let others = backdrops.iter().enumerate().filter(|(other, _)| *other != row);
                let behind: Vec<Series> = others.flat_map(|(_, own)| own[column].iter().cloned()).collect();
                has_backdrop |= !behind.is_empty();
                panel.series.splice(..0, behind);
            }
            if let Some(last) = panels.last_mut() {
                last.legend = Some(RowLegend { heading, entries: legend });
            }
            whole.panels.append(&mut panels);
        }
        for column in 0..columns {
            let mut panels: Vec<&mut Panel> = whole.panels.iter_mut().skip(column).step_by(columns).collect();
            share_axis(&mut panels, 0);
            share_axis(&mut panels, 1);
        }
        if has_backdrop {
            whole.caption += " Each row has the other rows in pale grey.";
        }
        whole
    }

    /// Gives all its panels one range up the page, as panels side by side with one label need.
    pub fn with_shared_heights(mut self) -> Self {
        share_axis(&mut Vec::from_iter(&mut self.panels), 1);
        self
    }

    /// For each panel, the curves that the legend names by their colour, faded.
    fn backdrops(&self) -> Vec<Vec<Series>> {
        let is_named = |Series { style, .. }: &&Series| {
            style.color != Color::GREY
                && self
                    .legend
                    .iter()
                    .any(|(_, named)| (named.color, named.marker) == (style.color, style.marker))
        };
        let faded = |series: &Series| {
            let style = match series.style.line {
                Line::None => Style::marks(BACKDROP, Marker::Dot),
                _ => Style { line: Line::Solid(0.9), ..Style::line(BACKDROP) },
            };
            Series { points: series.points.clone(), style }
        };
        self.panels.iter().map(|panel| panel.series.iter().filter(is_named).map(faded).collect()).collect()
    }
}

/// Gives `panels` one range along the axis with this index, which holds all that each would show.
fn share_axis(panels: &mut [&mut Panel], index: usize) {
    fn axis(panel: &mut Panel, index: usize) -> &mut Axis {
        if index == 0 { &mut panel.x } else { &mut panel.y }
    }
    let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY];
    for panel in panels.iter_mut() {
        let own = axis(panel, index).clone();
        let values = panel.series.iter().flat_map(|series| &series.points).map(|point| point[index]);
        if let Some([least, most]) = own.shown_range(values) {
            low = low.min(least);
            high = high.max(most);
        }
    }
    for panel in panels {
        let own = axis(panel, index);
        if !own.has_categories() {
            *own = own.clone().within(low, high);
        }
    }
}
