//! What an index holds, and whether it is sound.

use std::collections::{BTreeMap, HashSet};

use crate::snapshot::{RAW, Snapshot};
use crate::storage::folder::Folder;
use crate::storage::name::Kind;
use crate::storage::record::id_hash;
use crate::warming::place;
use crate::write::is_upkeep_due;
use crate::{Calibration, Encoding, Error, IndexOptions, Result};

/// A description of an index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// Its settings.
    pub options: IndexOptions,
    /// The format version of its files; the oldest, while it moves to a newer one.
    pub format_version: u32,
    /// Live documents.
    pub documents: usize,
    /// Their vectors.
    pub vectors: usize,
    /// Deleted or replaced documents whose space is not reclaimed yet.
    pub deleted: usize,
    /// How many segments a search meets.
    pub segments: usize,
    /// Whether [`Index::maintain`](crate::Index::maintain) has work to do.
    pub upkeep_due: bool,
    /// The size of all its files.
    pub bytes: u64,
    /// The kinds of stored code, each with its count of vectors, deleted ones included.
    pub encoders: Vec<(Encoding, usize)>,
    /// Routing centroids. Zero for a small index, which is scanned, and for one of single vectors.
    pub centroids: usize,
    /// The default effort and its measured recall. None for a small index, whose every search is a scan.
    pub calibration: Option<Calibration>,
    /// The SIMD back end in use.
    pub simd: &'static str,
}

pub(crate) fn describe(folder: &Folder, snapshot: &Snapshot) -> Info {
    let mut vectors_by_codec = BTreeMap::new();
    for (number, vectors) in snapshot.parts.iter().flat_map(|part| &part.segment.summary.codecs) {
        *vectors_by_codec.entry(*number).or_insert(0) += vectors;
    }
    let mut encoders: Vec<(Encoding, usize)> = Vec::new();
    for (number, codec) in
        snapshot.codecs.iter().map(|(file, codec)| (file.number, codec)).chain([(RAW, &snapshot.raw)])
    {
        let (encoding, Some(&vectors)) = (codec.encoder.encoding(), vectors_by_codec.get(&number)) else { continue };
        match encoders.iter_mut().find(|(other, _)| *other == encoding) {
            Some((_, total)) => *total += vectors,
            None => encoders.push((encoding, vectors)),
        }
    }
    Info {
        options: snapshot.options().clone(),
        format_version: snapshot
            .parts
            .iter()
            .map(|part| part.segment.frame.version)
            .fold(snapshot.state.format, u32::min),
        documents: snapshot.documents(),
        vectors: snapshot.vectors(),
        deleted: snapshot.parts.iter().map(|part| part.segment.len() - part.documents).sum(),
        segments: snapshot.parts.len(),
        upkeep_due: is_upkeep_due(snapshot),
        bytes: folder.size(snapshot.manifest().files()),
        encoders,
        centroids: snapshot.router().filter(|router| !router.routes_points).map_or(0, |router| router.cell_of.len()),
        calibration: snapshot.state.calibration.clone(),
        simd: mv_kernels::active().name(),
    }
}

/// Checks what loading `snapshot` afresh has not: every byte of every file, and what must hold within and among segments.
pub(crate) fn check(folder: &Folder, snapshot: &Snapshot) -> Result<()> {
    // Reading it all leaves it cached, which should be in the form that searches are fastest on.
    place(folder, snapshot);
    snapshot.parts.iter().try_for_each(|part| part.segment.verify())?;
    for file in snapshot.manifest().files().filter(|file| file.kind != Kind::Segment) {
        folder.open(file)?.verify()?;
    }
    snapshot.tuning_queries()?;
    let _ahead = snapshot.read_ahead();
    for segment in snapshot.parts.iter().map(|part| &part.segment) {
        let problem = segment.links().and_then(|links| links.check().err()).map(|damage| damage.to_string());
        let problem =
            problem.or_else(|| (!segment.hashes().is_sorted()).then(|| "its ids are out of order".to_owned()));
        problem.map_or(Ok(()), |problem| Err(Error::corrupt(&segment.frame.path, problem)))?;
    }
    let mut ids = HashSet::new();
    for address in snapshot.addresses() {
        let segment = snapshot.segment(address);
        snapshot.stored(address)?;
        let id = snapshot.record(address)?.id;
        if segment.hashes()[address.doc as usize] != id_hash(id, snapshot.options().seed) {
            return Err(segment.frame.damaged(format_args!("the id {id:?} is not where it would be looked for")));
        }
        if !ids.insert(id) {
            return Err(Error::corrupt(&segment.frame.path, format_args!("the id {id:?} is live twice")));
        }
    }
    Ok(())
}
