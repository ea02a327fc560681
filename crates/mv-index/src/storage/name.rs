//! The names of an index's files.

use serde::{Deserialize, Serialize};

use super::lock::Role;

pub(super) const MANIFEST: &str = "manifest";
/// The next manifest, during a commit.
pub(super) const NEXT_MANIFEST: &str = "manifest.next";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Segment,
    Patch,
    Codec,
    Router,
    Queries,
}

impl Kind {
    pub(super) const ALL: [Self; 5] = [Self::Segment, Self::Patch, Self::Codec, Self::Router, Self::Queries];

    fn extension(self) -> &'static str {
        match self {
            Self::Segment => "segment",
            Self::Patch => "patch",
            Self::Codec => "codec",
            Self::Router => "router",
            Self::Queries => "queries",
        }
    }

    /// The name of a file that has no number yet.
    pub(super) fn prepared_name(self, role: Role) -> String {
        match role {
            Role::Writer => format!("writer.{}", self.extension()),
            Role::Upkeep => format!("upkeep.{}", self.extension()),
        }
    }
}

/// An immutable file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileRef {
    pub(crate) kind: Kind,
    pub(crate) number: u32,
    /// How often it has been written anew in a later format. It keeps its number, by which segments refer to it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) revision: u32,
    /// Tells it from any other file that ever had its name.
    pub(crate) checksum: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl FileRef {
    pub(crate) fn name(self) -> String {
        match self.revision {
            0 => format!("{:08}.{}", self.number, self.kind.extension()),
            revision => format!("{:08}-{revision}.{}", self.number, self.kind.extension()),
        }
    }

    /// Whether some file of an index could have this name.
    pub(super) fn could_be_named(name: &str) -> bool {
        let stem = name.split('.').next().unwrap_or_default();
        let (number, revision) = stem.split_once('-').unwrap_or((stem, "0"));
        let (Ok(number), Ok(revision)) = (number.parse(), revision.parse()) else { return false };
        Kind::ALL.into_iter().any(|kind| Self { kind, number, revision, checksum: 0 }.name() == name)
    }
}
