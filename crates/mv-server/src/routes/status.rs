//! The server itself.

use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::http::Nothing;
use crate::problem::Result;
use crate::watch::Exposition;
use crate::wire::Fields;

#[derive(Serialize, JsonSchema)]
pub struct Health {
    /// Always `ok`.
    status: &'static str,
    version: &'static str,
}

pub fn health(_: &Call, _: Nothing) -> Result<Health> {
    Ok(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

pub fn openapi(call: &Call, _: Nothing) -> Result<Fields> {
    Ok(call.state.openapi.as_object().cloned().unwrap_or_default())
}

pub fn metrics(call: &Call, _: Nothing) -> Result<Exposition> {
    Ok(call.state.metrics.expose(&call.state.catalog, call.state.auditor.as_ref()))
}
