//! The `v x y z` / `t i j k l` text format, with nodes numbered from 0.

use super::RawMesh;
use crate::error::{Error, Result, excerpt};
use crate::math::Vec3;
use std::path::Path;
use std::str::FromStr;

/// Reads a mesh, and the line on which each of its elements stands.
pub fn read_vt(path: &Path, text: &str, max_elements: usize) -> Result<(RawMesh, Vec<usize>)> {
    let elements = records(text).filter(|(_, record)| record.starts_with(['t', 'T'])).count();
    if elements > max_elements {
        return Err(Error::in_file(
            path,
            format!("its {elements} elements take the experiment past the limit of 20 million"),
        ));
    }
    let (mut mesh, mut lines) = (RawMesh::default(), Vec::with_capacity(elements));
    for (line, record) in records(text) {
        read_record(record, &mut mesh).map_err(|cause| Error::at_line(path, line, cause))?;
        lines.resize(mesh.tets.len(), line);
    }
    if mesh.tets.is_empty() {
        return Err(Error::in_file(path, "no elements: a mesh needs `v x y z` lines and `t i j k l` lines"));
    }
    Ok((mesh, lines))
}

/// The lines that hold more than a comment, with their numbers. A line may end in LF, CRLF or CR.
fn records(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..)
        .zip(lines.map(|line| line.split('#').next().unwrap_or(line).trim()))
        .filter(|(_, record)| !record.is_empty())
}

fn read_record(record: &str, mesh: &mut RawMesh) -> Result<(), String> {
    let mut words = record.split_whitespace();
    match words.next() {
        Some("v" | "V") => {
            let point: [f64; 3] = numbers(words, "coordinates", "a number")?;
            if !point.iter().all(|coordinate| coordinate.is_finite()) {
                return Err(format!("coordinates must be finite, found `{}`", excerpt(record)));
            }
            mesh.points.push(Vec3::from(point));
        }
        Some("t" | "T") => {
            mesh.tets.push(numbers(words, "node numbers", "a node number (a whole number from 0)")?)
        }
        _ => return Err(format!("expected `v x y z` or `t i j k l`, found `{}`", excerpt(record))),
    }
    Ok(())
}

fn numbers<'a, T: FromStr + Default + Copy, const N: usize>(
    words: impl Iterator<Item = &'a str>,
    plural: &str,
    each: &str,
) -> Result<[T; N], String> {
    let (mut values, mut count) = ([T::default(); N], 0);
    for word in words {
        if let Some(value) = values.get_mut(count) {
            *value = word.parse().map_err(|_| format!("`{}` is not {each}", excerpt(word)))?;
        }
        count += 1;
    }
    if count == N { Ok(values) } else { Err(format!("expected {N} {plural}, found {count}")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const TET: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nt 0 1 2 3\n";

    #[test]
    fn line_endings_case_tabs_and_comments_change_nothing() {
        let read = |text: &str| read_vt(Path::new("m"), text, 9).unwrap();
        for variant in [
            TET.replace('\n', "\r\n"),
            TET.replace('\n', "\r"),
            TET.to_uppercase(),
            TET.replace(' ', " \t"),
            TET.replace('\n', " # note\n"),
        ] {
            assert_eq!(read(&variant), read(TET));
        }
    }

    #[test]
    fn too_many_elements_are_refused_before_any_is_parsed() {
        let error = read_vt(Path::new("m"), "t ?\nt ?\n", 1).unwrap_err();
        assert!(error.to_string().contains("past the limit"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn a_damaged_file_is_cleaned_or_refused_by_name(place in 0..TET.len(), noise in "[vt0-9e .#\n-]{0,6}") {
            let text = format!("{}{noise}{}", &TET[..place], &TET[place + 1..]);
            match read_vt(Path::new("damaged.mesh"), &text, 9) {
                Ok((mesh, lines)) => prop_assert!(mesh.clean().map_or_else(|flaw| flaw.element < lines.len(), |(mesh, _)| mesh.points.len() >= 4)),
                Err(error) => prop_assert!(error.to_string().starts_with("damaged.mesh")),
            }
        }
    }
}
