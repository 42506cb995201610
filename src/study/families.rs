//! Figures with a curve for each integrator. Where those are too many for one panel, each family gets a row.

use crate::methods::{MethodEntry, builtin_methods};
use crate::report::plot::{Color, Figure, Style};

/// The most integrators in a figure of one panel, and in a family's row.
const MOST_TOGETHER: usize = 12;
const MOST_IN_ROW: usize = 8;

/// An integrator in a figure.
#[derive(Clone, Copy)]
pub struct Member {
    /// Its place in the study's list.
    pub index: usize,
    /// Its place in the palette, which no other in its panel has.
    shade: usize,
}

impl Member {
    pub fn marked(self) -> Style {
        Style::nth(self.shade)
    }

    pub fn overlaid(self) -> Style {
        Style::overlaid(self.shade)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum MethodFamily {
    Explicit,
    FirstOrder,
    SecondOrder,
    HigherOrder,
    Approximate,
}

const FAMILIES: [(MethodFamily, &str); 5] = [
    (MethodFamily::Explicit, "Explicit"),
    (MethodFamily::FirstOrder, "Implicit, order 1"),
    (MethodFamily::SecondOrder, "Implicit, order 2"),
    (MethodFamily::HigherOrder, "Implicit, order 3 or more"),
    (MethodFamily::Approximate, "Approximate"),
];

impl MethodFamily {
    fn of(integrator: &MethodEntry) -> Self {
        match (integrator.new)().order() {
            _ if integrator.info.is_opt_in => Self::Approximate,
            _ if !integrator.is_implicit() => Self::Explicit,
            0 | 1 => Self::FirstOrder,
            2 => Self::SecondOrder,
            _ => Self::HigherOrder,
        }
    }
}

/// `draw` makes the figure of some of the `integrators`. A family of which it draws no panel gets no row.
pub fn figure_by_family<'a>(
    integrators: impl IntoIterator<Item = &'a MethodEntry>,
    draw: &dyn Fn(&[Member]) -> Figure,
) -> Figure {
    let integrators: Vec<&MethodEntry> = integrators.into_iter().collect();
    if integrators.len() <= MOST_TOGETHER {
        return draw(&in_own_colors(&integrators));
    }
    let mut rows = Vec::new();
    for (family, heading) in FAMILIES {
        let indices: Vec<usize> =
            (0..integrators.len()).filter(|&index| MethodFamily::of(integrators[index]) == family).collect();
        let count = indices.len().div_ceil(MOST_IN_ROW).max(1);
        for (row, indices) in indices.chunks(indices.len().div_ceil(count).max(1)).enumerate() {
            let members: Vec<Member> =
                indices.iter().enumerate().map(|(shade, &index)| Member { index, shade }).collect();
            rows.push((
                if row == 0 { heading.to_owned() } else { format!("{heading}, more") },
                draw(&members),
            ));
        }
    }
    rows.retain(|(_, figure)| !figure.panels.is_empty());
    Figure::of_rows(rows)
}

/// Each has the colour of its rank. The palette is shorter than the list, so a later one takes the next that is free.
/// A user's own takes the first that is free, since those stand out most.
fn in_own_colors(integrators: &[&MethodEntry]) -> Vec<Member> {
    let mut taken: Vec<usize> = integrators.iter().map(|integrator| integrator.rank).collect();
    let mut members = Vec::new();
    for (index, integrator) in integrators.iter().enumerate() {
        let mut shade = integrator.rank;
        if shade >= Color::COUNT {
            let first = if shade < builtin_methods().len() { shade } else { 0 };
            let mut shades = (first..).map(|shade| shade % Color::COUNT);
            shade = shades.find(|shade| !taken.contains(shade)).expect("the colours outnumber the curves");
            taken.push(shade);
        }
        members.push(Member { index, shade });
    }
    members
}
