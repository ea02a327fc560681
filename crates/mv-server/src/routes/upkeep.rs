//! Work on a whole index.

use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::http::Nothing;
use crate::problem::Result;
use crate::wire::{Fields, IndexInfo};

pub fn maintain(call: &Call, _: Nothing) -> Result<IndexInfo> {
    let served = call.served()?;
    served.index.maintain(&call.progress)?;
    IndexInfo::of(&served.index)
}

pub fn compact(call: &Call, _: Nothing) -> Result<IndexInfo> {
    call.write(|_, writer| {
        writer.compact();
        Ok(())
    })?;
    IndexInfo::of(&call.served()?.index)
}

pub fn check(call: &Call, _: Nothing) -> Result<IndexInfo> {
    let served = call.served()?;
    served.index.check()?;
    IndexInfo::of(&served.index)
}

/// The fields of `mvsearch diagnose --format json`. `advice` lists what to change.
#[derive(Serialize, JsonSchema)]
pub struct Diagnosis(#[schemars(with = "Fields")] mv_index::Diagnosis);

pub fn diagnose(call: &Call, _: Nothing) -> Result<Diagnosis> {
    Ok(Diagnosis(call.served()?.index.diagnose()?))
}
