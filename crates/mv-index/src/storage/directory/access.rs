//! What each system's handle is asked for.

/// Starts the name that a scratch file has for a moment.
pub(crate) const SCRATCH: &str = "mvindex-scratch-";

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    /// To read and write a file that does not exist yet.
    New,
    /// To write a file, which is made if it is missing.
    Lock,
}
