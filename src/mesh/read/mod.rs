//! Mesh files, each told by its content. No reader trusts a count: memory grows only with the data found.

mod abaqus;
mod cursor;
mod edge_nodes;
mod gmsh;
mod include;
mod medit;
mod netgen;
mod obj;
mod ply;
mod source;
mod stl;
mod tetgen;
mod vega;
mod vt;
mod vtk;
mod vtu;
mod vtu_data;

pub use source::{Group, Source};

use crate::error::{Error, Result};
use crate::io::without_bom;
use cursor::{Cursor, Encoding, Scalar, parse_int};
use source::{Marks, Numbering, Shape};
use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A compressed mesh shrinks by far less than this.
const MOST_INFLATION: u64 = 100;

/// Opens a file that a mesh names, relative to that mesh. The error is the cause alone.
pub type Companions<'a> = dyn Fn(&str) -> Result<(PathBuf, Arc<Vec<u8>>), String> + 'a;

const FORMATS: &str = "`v x y z` and `t i j k l` lines, or a file of Gmsh, Medit, TetGen, Netgen, Quartet, VTK, VTU, Abaqus, Vega, OBJ, PLY or STL";

/// The mesh has at least one tetrahedron or triangle, and all its indices are in range.
pub fn read(path: &Path, bytes: &[u8], companions: &Companions) -> Result<Source> {
    let mut source = Source { path: path.to_owned(), ..Source::default() };
    source.format = dispatch(path, &unwrap(path, bytes)?, companions, &mut source)?;
    if source.mesh.tets.is_empty() && source.triangles.is_empty() {
        return Err(Error::in_file(
            path,
            format!("no elements: this {} file has no tetrahedron and no face", source.format),
        ));
    }
    source.groups.retain(|_, group| group.nodes.len() + group.tets.len() > 0);
    Ok(source)
}

/// Without gzip, a byte-order mark or UTF-16.
fn unwrap<'a>(path: &Path, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    Ok(match bytes {
        [0x1F, 0x8B, ..] => {
            let (mut plain, limit) = (Vec::new(), MOST_INFLATION * bytes.len() as u64);
            match flate2::read::MultiGzDecoder::new(bytes).take(limit).read_to_end(&mut plain) {
                Ok(length) if (length as u64) < limit => without_bom(&plain).into_owned().into(),
                Ok(_) => {
                    return Err(Error::in_file(
                        path,
                        "it inflates over a hundredfold; unpack it first if it is a mesh",
                    ));
                }
                Err(error) => {
                    return Err(Error::in_file(path, format!("the compressed data is corrupt: {error}")));
                }
            }
        }
        _ => without_bom(bytes),
    })
}

/// Returns the name of the format.
fn dispatch(path: &Path, bytes: &[u8], companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let head = cursor::text(&bytes[..bytes.len().min(4096)]).to_lowercase();
    let (head, cursor) = (head.trim_start(), Cursor::new(path, bytes, "#"));
    let refuse = |cause: &str| Err(Error::in_file(path, cause));
    let Some(line) = cursor.clone().next_line() else {
        return refuse(&format!("no elements: the file is empty; expected {FORMATS}"));
    };
    let first = line.clone().keyword();
    match first.as_str() {
        _ if stl::is_binary(bytes) => stl::read_binary(cursor, source),
        _ if head.starts_with("version https://git-lfs") => {
            refuse("this is a Git LFS pointer, not the mesh; fetch it with `git lfs pull`")
        }
        _ if head.starts_with('<') && head.contains("<vtkfile") => vtu::read(path, bytes, source),
        _ if head.starts_with('<') && head.contains("html") => {
            refuse("this is a web page, not a mesh; download the raw file")
        }
        _ if head
            .strip_prefix('#')
            .is_some_and(|rest| rest.trim_start_matches([' ', '\t']).starts_with("vtk"))
            && head.contains("datafile") =>
        {
            vtk::read(path, bytes, source)
        }
        "meshversionformatted" => medit::read(cursor, source),
        "mesh3d" => netgen::read_vol(cursor, source),
        "tet" => vt::read_quartet(cursor, source),
        "ply" => ply::read(path, bytes, source),
        "*vertices" => vega::read(cursor, companions, source),
        _ if first.starts_with('$') => gmsh::read(path, bytes, source),
        _ if first.starts_with('*') => abaqus::read(path, bytes, companions, source),
        _ if head.contains('\0')
            && (first == "solid"
                || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("stl"))) =>
        {
            stl::read_binary(cursor, source)
        }
        "solid" => stl::read_text(cursor, source),
        _ if parse_int(first.as_bytes()).is_some() && line.words_left() == 1 => {
            netgen::read_neutral(cursor, source)
        }
        _ if parse_int(first.as_bytes()).is_some() => tetgen::read(cursor, companions, source),
        _ if obj::is_obj(cursor.clone()) => obj::read(cursor, source),
        "v" | "t" => vt::read(cursor, source),
        _ => Err(line.unexpected(FORMATS, Some(line.rest))),
    }
}
