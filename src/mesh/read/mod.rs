//! Mesh files, each told by its content. No reader trusts a count: memory grows only with the data found.

mod abaqus;
mod cursor;
mod edge_nodes;
mod foreign;
mod gmsh;
mod gmsh_types;
mod include;
mod left_out;
mod medit;
mod nastran;
mod netgen;
mod numbering;
mod obj;
mod ply;
mod polygon;
mod source;
mod split;
mod stl;
mod tetgen;
mod vega;
mod vt;
mod vtk;

pub use source::{Group, Source};

use crate::error::{Error, Result};
use crate::io::without_bom;
use cursor::{Cursor, Encoding, Scalar, parse_int};
use numbering::{Marks, Numbering};
use source::Shape;
use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A compressed mesh shrinks by far less than this.
const MOST_INFLATION: u64 = 100;

/// A format is told by so many bytes at the start of a file.
const HEAD: usize = 4096;

/// Opens a file that a mesh names, relative to that mesh. The error is the cause alone.
pub type Companions<'a> = dyn Fn(&str) -> Result<(PathBuf, Arc<Vec<u8>>), String> + 'a;

const FORMATS: &str = "`v x y z` and `t i j k l` lines, or a file of Gmsh, Medit, TetGen, Netgen, Quartet, VTK, Abaqus, Nastran, Vega, OBJ, PLY or STL";

/// The mesh has at least one tetrahedron or triangle, and all its indices are in range.
pub fn read(path: &Path, bytes: &[u8], companions: &Companions) -> Result<Source> {
    let source = read_cells(path, bytes, companions)?;
    if source.mesh.tets.is_empty() && source.triangles.is_empty() {
        let others = source.cells_left_out().map_or(String::new(), |cells| format!(", only {cells}"));
        let cause =
            format!("no elements: this {} file has no solid element and no face{others}", source.format);
        return Err(Error::in_file(path, foreign::by_ending(path).unwrap_or(cause)));
    }
    Ok(source)
}

/// The same for a mesh that has at least one line.
pub fn read_lines(path: &Path, bytes: &[u8], companions: &Companions) -> Result<Source> {
    let source = read_cells(path, bytes, companions)?;
    if source.segments().is_empty() {
        let cause = format!("no elements: this {} file has no lines, of which a rod is made", source.format);
        return Err(Error::in_file(path, foreign::by_ending(path).unwrap_or(cause)));
    }
    Ok(source)
}

fn read_cells(path: &Path, bytes: &[u8], companions: &Companions) -> Result<Source> {
    let mut source = Source { path: path.to_owned(), ..Source::default() };
    source.format = dispatch(path, &unwrap(path, bytes)?, companions, &mut source)?;
    source.split_cells()?;
    source.groups.retain(|_, group| group.nodes.len() + group.tets.len() > 0);
    Ok(source)
}

/// Without gzip, a byte-order mark, UTF-16 or non-breaking spaces.
fn unwrap<'a>(path: &Path, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    Ok(with_plain_spaces(match bytes {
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
    }))
}

/// Text that is copied from a web page has non-breaking spaces, which would join a keyword to its first number.
fn with_plain_spaces(bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let is_text = !bytes[..bytes.len().min(HEAD)].contains(&0);
    let has_any = is_text && memchr::memmem::find(&bytes, "\u{a0}".as_bytes()).is_some();
    match has_any.then(|| std::str::from_utf8(&bytes)) {
        Some(Ok(text)) if !text.contains('\0') => text.replace('\u{a0}', " ").into_bytes().into(),
        _ => bytes,
    }
}

/// Returns the name of the format.
fn dispatch(path: &Path, bytes: &[u8], companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let head = cursor::text(&bytes[..bytes.len().min(HEAD)]).to_lowercase();
    let (head, cursor) = (head.trim_start(), Cursor::new(path, bytes, "#"));
    let refuse = |cause: &str| Err(Error::in_file(path, cause));
    let Some(line) = cursor.clone().next_line() else {
        return refuse(&format!("no elements: the file is empty; expected {FORMATS}"));
    };
    let first = line.clone().keyword();
    // A file's ending counts only if no format owns it, or if one with no mark of its own fails on it.
    let or_foreign =
        |error: Error| foreign::by_ending(path).map_or(error, |cause| Error::in_file(path, cause));
    match first.as_str() {
        _ if stl::is_binary(bytes) => stl::read_binary(cursor, source),
        _ if let Some(header) = medit::binary_header(bytes) => medit::read_binary(cursor, header, source),
        _ if head.starts_with("version https://git-lfs") => {
            refuse("this is a Git LFS pointer, not the mesh; fetch it with `git lfs pull`")
        }
        _ if head.starts_with('<') && head.contains("<vtkfile") => vtk::xml::read(path, bytes, source),
        _ if head.starts_with('<') && head.contains("html") => {
            refuse("this is a web page, not a mesh; download the raw file")
        }
        _ if head
            .strip_prefix('#')
            .is_some_and(|rest| rest.trim_start_matches([' ', '\t']).starts_with("vtk"))
            && head.contains("datafile") =>
        {
            vtk::legacy::read(path, bytes, source)
        }
        "meshversionformatted" => medit::read_text(cursor, source),
        "mesh3d" => netgen::read_vol(cursor, source),
        "tet" => vt::read_quartet(cursor, source),
        "ply" => ply::read(path, bytes, source),
        "*vertices" => vega::read(cursor, companions, source),
        _ if gmsh::OPENINGS.contains(&first.as_str()) => gmsh::read(path, bytes, source),
        _ if let Some(cause) = foreign::by_content(path, bytes, head) => refuse(&cause),
        _ if first.starts_with('*') => abaqus::read(path, bytes, companions, source),
        _ if head.contains('\0')
            && (first == "solid"
                || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("stl"))) =>
        {
            stl::read_binary(cursor, source)
        }
        "solid" => stl::read_text(cursor, source),
        _ if parse_int(first.as_bytes()).is_some() && line.words_left() == 1 => {
            netgen::read_neutral(cursor, source).map_err(or_foreign)
        }
        _ if parse_int(first.as_bytes()).is_some() => {
            tetgen::read(cursor, companions, source).map_err(or_foreign)
        }
        _ if obj::is_obj(cursor.clone()) => obj::read(cursor, source),
        "v" | "t" => vt::read(cursor, source),
        _ if head.starts_with("\x1b[") => {
            refuse("it holds a terminal's colour codes; save the mesh without them")
        }
        _ if nastran::is_bulk_data(cursor.clone()) => nastran::read(path, bytes, companions, source),
        _ if first.starts_with('$') => gmsh::read(path, bytes, source),
        _ if abaqus::is_deck(cursor) => abaqus::read(path, bytes, companions, source),
        _ => Err(or_foreign(line.unexpected(FORMATS, Some(line.rest)))),
    }
}
