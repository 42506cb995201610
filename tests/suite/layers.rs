//! The rules of `docs/architecture.md`: imports run one way, the core names no feature, and a name means one thing.

use crate::harness::project;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|ending| ending == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// Each source file under `folder` that is not itself a test, with its text before its tests.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let read = |file: PathBuf| {
        let code =
            fs::read_to_string(&file).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (file, code)
    };
    files(&project(folder)).into_iter().filter(|file| !file.ends_with("tests.rs")).map(read).collect()
}

/// What follows each path to the crate's root in the code of a file that is `depth` modules deep.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = lines.collect::<String>().replace(&"super::".repeat(depth), "crate::");
    let name = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    code.split("crate::").skip(1).map(name).collect()
}

#[test]
fn no_module_imports_from_a_later_one() {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let layers = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let rows =
        layers.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let order: Vec<&str> = rows.flat_map(|names| names.split('`').skip(1).step_by(2)).collect();
    let (rank, mut seen) = (|module: &str| order.iter().position(|name| *name == module), 0);
    for (file, code) in sources("src") {
        let path = file.strip_prefix(project("src")).unwrap().with_extension("");
        let parts: Vec<&str> =
            path.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        if matches!(parts[..], ["lib" | "main" | "allocator" | "testing"]) {
            continue;
        }
        let own = rank(parts[0]).unwrap_or_else(|| panic!("the table lacks {}", parts[0]));
        for module in imports(&code, parts.len()) {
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

#[test]
fn the_core_names_no_feature() {
    for folder in ["src/model", "src/solver", "src/integrate"] {
        let sources = sources(folder);
        assert!(sources.len() > 5, "{folder}");
        for (file, code) in sources {
            for word in ["contact", "touch", "bond", "obstacle", "plastic", "deepwarp"] {
                assert!(!code.to_lowercase().contains(word), "{} says `{word}`", file.display());
            }
        }
    }
}

#[test]
fn no_two_types_have_one_name() {
    let mut homes = HashMap::new();
    for (file, code) in sources("src") {
        for line in code.lines().filter(|line| !line.starts_with(' ')) {
            let mut words = line.split([' ', '<', ';', ':']).skip_while(|word| word.starts_with("pub"));
            if let (Some("struct" | "enum" | "trait" | "type"), Some(name)) = (words.next(), words.next()) {
                let name = name.split('(').next().unwrap().to_owned();
                if let Some(other) = homes.insert(name.clone(), file.clone()) {
                    panic!("`{name}` is in both {} and {}", other.display(), file.display());
                }
            }
        }
    }
    assert!(homes.len() > 400);
}
