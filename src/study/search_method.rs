//! The `method` key, which the design and the fit studies have in common.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SearchMethod {
    /// Damped Gauss-Newton, on exact sensitivities.
    #[default]
    #[serde(alias = "lm", alias = "gauss-newton")]
    LevenbergMarquardt,
    /// Of a design.
    RandomSearch,
    /// Of a fit, on the adjoint's gradient.
    #[serde(rename = "l-bfgs", alias = "lbfgs")]
    Lbfgs,
}
