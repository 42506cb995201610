//! The cells of a file that are no part of its body, of which the user is told.

use super::Source;
use crate::format::counted;
use crate::mesh::TET_EDGES;
use fnv::FnvHashSet;
use indexmap::IndexMap;

const MOST_KINDS_LISTED: usize = 10;

#[derive(Default)]
pub struct LeftOut {
    /// The file's lines. Those that are edges of the body only mark it.
    pub segments: Vec<[u32; 2]>,
    /// The cells that a reader passed over, by the name of one.
    counts: IndexMap<String, usize>,
    /// Whatever else a reader has to say.
    pub notes: Vec<String>,
}

impl LeftOut {
    pub fn count(&mut self, name: &str, cells: usize) {
        match self.counts.get_mut(name) {
            Some(count) => *count += cells,
            None => _ = self.counts.insert(name.to_owned(), cells),
        }
    }
}

fn ordered(a: u32, b: u32) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

fn sides(&[a, b, c]: &[u32; 3]) -> [[u32; 2]; 3] {
    [ordered(a, b), ordered(b, c), ordered(c, a)]
}

impl Source {
    /// What a user should know of how the file was read. Ask before the nodes are renumbered.
    pub fn warnings(&self) -> Vec<String> {
        let body = if self.mesh.tets.is_empty() { "faces" } else { "solid elements" };
        self.warnings_of(self.cells_left_out(), body)
    }

    /// The two ends of each of the file's lines.
    pub fn segments(&self) -> &[[u32; 2]] {
        &self.left_out.segments
    }

    /// As [`Self::warnings`], for a body that is made of [`Self::segments`].
    pub fn warnings_for_lines(&self) -> Vec<String> {
        let others = [("triangle", self.triangles.len()), ("solid element", self.mesh.tets.len())];
        self.warnings_of(self.listed_with(others), "lines")
    }

    fn warnings_of(&self, left_out: Option<String>, body: &str) -> Vec<String> {
        let cells = left_out.map(|cells| format!("left out {cells}: the body is its {body} alone"));
        cells.into_iter().chain(self.left_out.notes.iter().cloned()).collect()
    }

    /// Their counts, in words.
    pub(super) fn cells_left_out(&self) -> Option<String> {
        let [lines, triangles] = self.loose_cells();
        self.listed_with([("line", lines), ("triangle", triangles)])
    }

    /// These `others`, then the cells that the reader passed over.
    fn listed_with(&self, others: [(&str, usize); 2]) -> Option<String> {
        let named = self.left_out.counts.iter().map(|(name, &count)| (name.as_str(), count));
        let mut kinds: Vec<String> = others
            .into_iter()
            .chain(named)
            .filter(|&(_, count)| count > 0)
            .map(|(name, count)| counted(count, name))
            .collect();
        if kinds.len() > MOST_KINDS_LISTED {
            kinds.truncate(MOST_KINDS_LISTED);
            kinds.push("and others".to_owned());
        }
        (!kinds.is_empty()).then(|| kinds.join(", "))
    }

    /// The numbers of lines and of triangles that do not lie on the body.
    fn loose_cells(&self) -> [usize; 2] {
        let faces = if self.mesh.tets.is_empty() { &[][..] } else { &self.triangles };
        let segments = self.left_out.segments.iter().map(|&[a, b]| ordered(a, b));
        let mut loose: FnvHashSet<[u32; 2]> =
            segments.clone().chain(faces.iter().flat_map(sides)).filter(|[a, b]| a != b).collect();
        if loose.is_empty() {
            return [0, 0];
        }
        let mut is_end = vec![false; self.mesh.points.len()];
        loose.iter().flatten().for_each(|&end| is_end[end as usize] = true);
        let mut strike = |edge: [u32; 2]| {
            if edge.iter().all(|&end| is_end[end as usize]) {
                loose.remove(&edge);
            }
        };
        for tet in &self.mesh.tets {
            TET_EDGES.iter().for_each(|&[a, b]| strike(ordered(tet[a], tet[b])));
        }
        if self.mesh.tets.is_empty() {
            self.triangles.iter().flat_map(sides).for_each(strike);
        }
        // One side may be the diagonal of a quadrilateral that the solid cuts the other way.
        let is_loose = |face: &&[u32; 3]| sides(face).iter().filter(|side| loose.contains(*side)).count() > 1;
        [segments.filter(|segment| loose.contains(segment)).count(), faces.iter().filter(is_loose).count()]
    }
}
