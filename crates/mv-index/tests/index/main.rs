//! The index as users meet it, against naive oracles. It is one binary, so that it is linked once.

mod changes;
mod damage;
mod filters;
mod format;
mod input;
mod model;
mod oracle;
mod processes;
mod recall;
mod scores;
mod similarity;
mod support;
