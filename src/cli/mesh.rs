//! `mesh`.

use super::Reply;
use crate::error::{Error, Result};
use crate::format::{counted, point, short};
use crate::geometry::Seams;
use crate::input::Files;
use crate::mesh::{Cells, Curving, MILLIMETRE_HINT, Source, Tidy, TidyGroup, boundary, bounds};
use serde_json::json;
use std::io::Write;
use std::path::Path;

const POOR_QUALITY: f64 = 0.01;
const MOST_GROUPS_LISTED: usize = 30;

pub fn report(file: &Path, convert: Option<&Path>) -> Result<Reply> {
    let source = Files::new(Some("".into()))
        .read_mesh(&file.to_string_lossy(), |cause| Error::in_file(file, cause))?;
    let tidy = Tidy::new(&source)?;
    let (cells, is_solid) = (&tidy.cells, !tidy.cells.tets.is_empty());
    let (mut measure, mut qualities, mut thinnest) = (0.0, Vec::new(), (f64::INFINITY, 0));
    for (cell, measures) in cells.measures().enumerate() {
        measure += measures.size;
        qualities.push(measures.quality);
        if measures.altitude < thinnest.0 {
            thinnest = (measures.altitude, cell);
        }
    }
    let count = qualities.len();
    let (least, median) = (
        qualities.iter().copied().fold(1.0, f64::min),
        *qualities.select_nth_unstable_by(count / 2, f64::total_cmp).1,
    );
    let ((low, high), components, mut faces) =
        (bounds(&cells.points), cells.components(), boundary(&cells.tets));
    let seams = Seams::find(&cells.points, &cells.tets);
    seams.drop_buried(&mut faces);
    let (altitude, origin) = (thinnest.0, tidy.origins[thinnest.1] as usize);
    let place = if is_solid { source.place(origin) } else { format!("triangle {origin} (counting from 0)") };
    let curving = (source.edge_nodes.elements() > 0).then(|| Curving::new(&source, 0));
    let curved_measure = curving.as_ref().map(Curving::volume);
    let mut warnings = warnings(&tidy, curving.as_ref(), (high - low).amax(), least);
    warnings.extend(source.warnings());
    warnings.extend(seams.unjoined().into_iter().chain(seams.mismatch()));
    let (kind, measured) = if is_solid { ("solid", "volume") } else { ("surface", "area") };
    let mut lines = vec![
        format!("{}: a {kind} in the {} format", file.display(), source.format),
        format!(
            "  {}, {}, {}",
            counted(cells.points.len(), "node"),
            counted(count, "element"),
            counted(components, "component")
        ),
        format!(
            "  {measured} {}{}",
            short(measure),
            if is_solid {
                format!(", within {}", counted(faces.len(), "boundary triangle"))
            } else {
                String::new()
            }
        ),
        format!("  from {} to {}", point(&low), point(&high)),
        format!("  quality: least {}, median {} (1 is regular)", short(least), short(median)),
        format!(
            "  the thinnest element, which limits an explicit step, is {} high: {place}",
            short(altitude)
        ),
    ];
    if let (Some(curving), Some(volume)) = (&curving, curved_measure) {
        let nodes = counted(curving.own_nodes(), "mid-edge node");
        lines.insert(3, format!("  curved volume {}, with {nodes}", short(volume)));
    }
    let split = source.split.iter();
    if !source.split.is_empty() {
        let cells: Vec<String> =
            split.clone().map(|(cell, &count)| format!("{count} {}", cell.name(count))).collect();
        lines.insert(2, format!("  split into tetrahedra: {}", cells.join(", ")));
    }
    let split: serde_json::Map<_, _> =
        split.map(|(cell, count)| (cell.name(2).to_owned(), json!(count))).collect();
    let describe = |TidyGroup { name, nodes, tets, .. }: &TidyGroup| {
        let holds = if tets.is_empty() { "no volume".to_owned() } else { counted(tets.len(), "element") };
        format!("  group \"{name}\": {}, {holds}", counted(nodes.len(), "node"))
    };
    lines.extend(tidy.groups.iter().take(MOST_GROUPS_LISTED).map(describe));
    if tidy.groups.len() > MOST_GROUPS_LISTED {
        lines.push(format!("  … {} groups in all; --json lists them", tidy.groups.len()));
    }
    let boundary_triangles = is_solid.then_some(faces.len());
    if let Some(path) = convert {
        warnings.extend(write(path, &tidy, curving.as_ref(), faces)?);
        lines.push(format!("Wrote {}.", path.display()));
    }
    for warning in &warnings {
        eprintln!("warning: {warning}");
    }
    let groups = tidy.groups.iter().map(|TidyGroup { name, nodes, tets, .. }| {
        (name.clone(), json!({ "nodes": nodes.len(), "elements": tets.len() }))
    });
    let json = json!({
        "kind": kind, "format": source.format, "nodes": cells.points.len(), "elements": count, "measure": measure,
        "curved_measure": is_solid.then_some(curved_measure.unwrap_or(measure)),
        "boundary_triangles": boundary_triangles, "components": components, "split": split,
        "coincident_nodes": is_solid.then_some(seams.coincident_nodes), "mismatched_faces": is_solid.then_some(seams.buried_faces()),
        "groups": groups.collect::<serde_json::Map<_, _>>(), "bounds": { "min": low.as_slice(), "max": high.as_slice() },
        "quality": { "min": least, "median": median }, "inverted": tidy.inverted,
        "thinnest": { "element": origin, "altitude": altitude, "place": place }, "warnings": warnings,
    });
    Ok(Reply { lines, json, failure: Vec::new() })
}

fn warnings(tidy: &Tidy, curving: Option<&Curving>, extent: f64, least_quality: f64) -> Vec<String> {
    let nodes = tidy.cells.points.len();
    let welded = if tidy.cells.tets.is_empty() { tidy.cells.welded().points.len() } else { nodes };
    let mut warnings = curving.map(Curving::warnings).unwrap_or_default();
    warnings
        .extend(Source::dropped(tidy.unused_nodes - curving.map_or(0, Curving::own_nodes), tidy.repeated));
    if extent > MILLIMETRE_HINT {
        let extent = short(extent);
        warnings
            .push(format!("it is {extent} across; if that is in millimetres, give the body scale = 0.001"));
    }
    if least_quality < POOR_QUALITY {
        let quality = short(least_quality);
        warnings.push(format!("an element has a quality of {quality}, which makes explicit steps tiny"));
    }
    if welded < nodes {
        let nodes = counted(welded, "node");
        warnings.push(format!(
            "some vertices stand in one place; welded, as --convert writes it, the surface has {nodes}"
        ));
    }
    warnings
}

/// Returns a warning if the format cannot hold the `curving`.
fn write(
    path: &Path,
    tidy: &Tidy,
    curving: Option<&Curving>,
    faces: Vec<[u32; 3]>,
) -> Result<Option<String>> {
    let (is_solid, ending) =
        (!tidy.cells.tets.is_empty(), path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    let mut surface = if is_solid {
        Cells { points: tidy.cells.points.clone(), triangles: faces, ..Cells::default() }
    } else {
        tidy.cells.welded()
    };
    surface.drop_unused();
    let holds_curving = matches!(ending.as_str(), "vtu" | "msh");
    let curved = curving.filter(|_| holds_curving).map(Tidy::curved);
    let solid = curved.as_ref().unwrap_or(tidy);
    let (whole, groups) = if is_solid { (&solid.cells, &solid.groups[..]) } else { (&surface, &[][..]) };
    let text = match ending.as_str() {
        "mesh" | "vt" if is_solid => whole.to_vt(),
        "mesh" | "vt" => {
            return Err(Error::in_file(path, "the v/t format holds tetrahedra, and this mesh is a surface"));
        }
        "vtu" => whole.to_vtu(&[], &[]),
        "msh" => whole.to_gmsh(groups),
        "obj" => surface.to_obj("surface", 0),
        _ => {
            return Err(Error::in_file(
                path,
                "end the name in .mesh or .vt (v/t lines), .vtu, .msh (Gmsh) or .obj (the surface)",
            ));
        }
    };
    let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Error::in_file(path, format!("cannot write it as a new file: {error}")))?;
    Ok((curving.is_some() && !holds_curving).then(|| {
        format!(
            "{} has only the corners, so its edges are straight; .msh and .vtu keep the curving",
            path.display()
        )
    }))
}
