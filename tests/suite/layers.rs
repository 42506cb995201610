//! Imports run one way, in the order of the table in `docs/architecture.md`.

use crate::harness::project;
use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then(|| path.to_owned()))
        }
    }
}

/// What follows each path to the crate's root in the code of a file that is `depth` modules deep, before its tests.
fn imports(text: &str, depth: usize) -> Vec<String> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = lines.collect::<String>().replace(&"super::".repeat(depth), "crate::");
    let name = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    code.split("crate::").skip(1).map(name).collect()
}

#[test]
fn no_module_imports_from_a_later_one() {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let rows =
        page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let order: Vec<&str> = rows.flat_map(|names| names.split('`').skip(1).step_by(2)).collect();
    let (rank, mut seen) = (|module: &str| order.iter().position(|name| *name == module), 0);
    for file in files(&project("src")) {
        let path = file.strip_prefix(project("src")).unwrap().with_extension("");
        let parts: Vec<&str> =
            path.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        if matches!(parts[..], ["lib" | "main" | "testing"] | [.., "tests"]) {
            continue;
        }
        let own = rank(parts[0]).unwrap_or_else(|| panic!("the table lacks {}", parts[0]));
        for module in imports(&fs::read_to_string(&file).unwrap(), parts.len()) {
            assert!(
                rank(&module).is_some_and(|other| other <= own),
                "{} imports crate::{module}",
                path.display()
            );
            seen += 1;
        }
    }
    assert!(seen > 500);
}
