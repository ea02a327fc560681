//! The numbers that steer an index, each with its reason. Limits on input are in [`crate::limits`].

pub(crate) mod calibration;
pub(crate) mod fitted;
pub(crate) mod keywords;
pub(crate) mod model;
pub(crate) mod points;
pub(crate) mod search;
pub(crate) mod similar;
pub(crate) mod sizes;
pub(crate) mod upkeep;
