//! The keys that deepwarp takes in a `[scheme.NAME]`.

use super::{Correction, DeepWarp, Learned};
use crate::error::Error;
use crate::input::{Fault, Files};
use crate::methods::{KeysError, NewMethod};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeepWarpKeys {
    /// A file that `stiffstep train` wrote. By default, the embedded one for the material.
    model: Option<String>,
    /// With false, it only warps. By default true.
    network: Option<bool>,
}

pub fn configure(keys: DeepWarpKeys, files: &Files) -> Result<NewMethod, KeysError> {
    let correction = match (&keys.model, keys.network.unwrap_or(true)) {
        (Some(_), false) => {
            return Err(Fault::new("model", "with network = false there is no use for one").into());
        }
        (None, false) => Correction::Warping,
        (None, true) => Correction::Embedded,
        (Some(name), true) => {
            let text = files.read_text(name).map_err(|cause| Fault::new("model", cause))?;
            let in_file = |cause| KeysError::InFile(Error::in_file(&files.path(name), cause));
            Correction::Network(Arc::new(Learned::read(&text).map_err(in_file)?))
        }
    };
    Ok(Arc::new(move || Box::new(DeepWarp::new(correction.clone()))))
}
