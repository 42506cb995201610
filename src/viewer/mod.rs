//! `stiffstep view`: the real solver behind a page in the browser.
//!
//! One thread runs the session. Each page has a thread that passes its commands on, and sends it what the hub holds.

mod command;
mod hands;
mod hub;
mod mechanism;
mod packet;
mod panes;
mod saving;
mod server;
mod session;
mod socket;
mod viewed;
mod world;

use crate::config::Registry;
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::study::Options;
use hub::Hub;
use session::Session;
use std::convert::Infallible;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use viewed::ViewedExperiment;

const DEFAULT_PORT: u16 = 7878;

/// Where an experiment comes from.
pub struct ExperimentSource<'a> {
    /// It is read again whenever this changes. A bundled one has none.
    pub file: Option<&'a Path>,
    pub load: &'a (dyn Fn() -> Result<Experiment> + Sync),
}

/// Serves until the process is stopped, once `on_ready` has heard its address. Without a `port`, it takes any that is free.
pub fn serve(
    source: &ExperimentSource,
    registry: &Registry,
    options: &Options,
    port: Option<u16>,
    on_ready: &(dyn Fn(&str) + Sync),
) -> Result<Infallible> {
    options.pool()?.run(|| {
        let viewed = ViewedExperiment::open((source.load)()?, registry)?;
        let listener = listen(port)?;
        let port = listener.local_addr().map_err(|error| Error::new("--port", error))?.port();
        let (hub, commands) = Hub::new();
        let hub = Arc::new(hub);
        server::start(listener, port, hub.clone());
        on_ready(&format!("http://127.0.0.1:{port}/"));
        Session::new(source, registry, options.folder(&viewed.experiment.name), &hub, commands).run(viewed)
    })
}

fn listen(port: Option<u16>) -> Result<TcpListener> {
    let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let bound = port.map_or_else(|| bind(DEFAULT_PORT).or_else(|_| bind(0)), bind);
    bound.map_err(|error| {
        let cause = match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                "that port is in use; choose another, or leave the option out for a free one".to_owned()
            }
            _ => format!("cannot listen there: {error}"),
        };
        Error::new(format_args!("--port {}", port.unwrap_or(0)), cause)
    })
}
