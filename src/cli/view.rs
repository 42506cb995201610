//! `stiffstep view`.

use super::Reply;
use super::arguments::Arguments;
use crate::bundled;
use crate::config::Registry;
use crate::error::Result;
use crate::experiment::Experiment;
use crate::study::Options;
use crate::viewer::{self, ExperimentSource};
use serde_json::json;
use std::io::Write;
use std::path::Path;

/// Serves the viewer, and returns only if that cannot start.
pub(super) fn serve(
    file: &Path,
    with_settings: &(dyn Fn(Experiment) -> Result<Experiment> + Sync),
    registry: &Registry,
    options: &Options,
    arguments: &Arguments,
    port: Option<u16>,
    opens_browser: bool,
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
        if opens_browser {
            open_browser(url.to_owned());
        }
    };
    let source = ExperimentSource { file: name.is_none().then_some(file), load: &load };
    match viewer::serve(&source, registry, options, port, &on_ready)? {}
}

/// Opens `url` in the browser that `BROWSER` names, or else in the system's.
fn open_browser(url: String) {
    std::thread::spawn(move || {
        let opened = match std::env::var("BROWSER") {
            // On macOS, `open::with` wants an application's name, where `BROWSER` is a command.
            Ok(browser) if cfg!(target_os = "macos") => std::process::Command::new(browser)
                .arg(&url)
                .output()
                .is_ok_and(|output| output.status.success()),
            Ok(browser) => open::with(&url, browser).is_ok(),
            Err(_) => open::that(&url).is_ok(),
        };
        if !opened {
            eprintln!("warning: no browser could be started; open {url} in one");
        }
    });
}
