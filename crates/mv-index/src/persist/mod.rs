//! Between the disk types of `storage` and the types that the rest of the crate works with.
//!
//! On the way in, every value is checked, since a file's checksums do not show that its fields belong together.

mod model;
mod settings;
mod snapshot;

/// What is wrong with a file's content. The caller names the file.
type Checked<T> = Result<T, String>;

fn ensure(condition: bool, problem: &str) -> Checked<()> {
    if condition { Ok(()) } else { Err(problem.to_owned()) }
}

fn parsed<T: std::str::FromStr<Err: ToString>>(name: &str) -> Checked<T> {
    name.parse().map_err(|error: T::Err| error.to_string())
}
