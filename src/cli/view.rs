//! `stiffstep view`.

use super::Reply;
use super::arguments::Arguments;
use crate::bundled;
use crate::error::Result;
use crate::experiment::Experiment;
use crate::registry::Registry;
use crate::study::Options;
use crate::viewer::{self, Source};
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// It returns only if it cannot start.
pub(super) fn serve(
    file: &Path,
    with_settings: &(dyn Fn(Experiment) -> Result<Experiment> + Sync),
    registry: &Registry,
    options: &Options,
    arguments: &Arguments,
    (port, opens): (Option<u16>, bool),
) -> Result<Reply> {
    let name = file
        .to_str()
        .filter(|name| !file.is_file() && !name.ends_with(".toml") && bundled::experiment(name).is_ok());
    let load = || with_settings(name.map_or_else(|| Experiment::load(file), Experiment::bundled)?);
    let on_ready = |url: &str| {
        let line = if arguments.json {
            json!({ "url": url }).to_string()
        } else {
            format!("Serving {url} until Ctrl-C.")
        };
        // Nobody may be reading, and it serves all the same.
        let _ = writeln!(std::io::stdout(), "{line}");
        if opens {
            open_browser(url.to_owned());
        }
    };
    let source = Source { file: name.is_none().then_some(file), load: &load };
    match viewer::serve(&source, registry, options, port, &on_ready)? {}
}

/// `BROWSER` names one in place of the system's.
fn open_browser(url: String) {
    let system = if cfg!(windows) {
        "explorer"
    } else if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let mut command = Command::new(std::env::var_os("BROWSER").unwrap_or(system.into()));
    command.arg(&url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || {
        // Windows' explorer fails even as it works.
        if !command.status().is_ok_and(|status| status.success() || cfg!(windows)) {
            eprintln!("warning: no browser could be started; open {url} in one");
        }
    });
}
