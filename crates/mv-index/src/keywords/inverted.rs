//! Making the terms of a segment, and reading them.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use super::words::{RULES, Side, for_each_word, term_of};
use crate::Result;
use crate::storage::columns::{Found, find_column};
use crate::storage::frame::FrameWriter;
use crate::storage::segment::SegmentFile;
use crate::storage::terms::{NewTerms, Posting, PostingWriter, StoredTerms, Terms};
use crate::texts::{TEXT_FIELDS, text_in};

/// Makes the terms of documents that come in the order of their segment.
#[derive(Default)]
pub(crate) struct Inverter {
    /// The place in `postings` of each word as it is spelled, so that none is stemmed twice.
    spellings: HashMap<Box<str>, usize>,
    places: HashMap<String, usize>,
    postings: Vec<PostingWriter>,
    lengths: Vec<u32>,
}

impl Inverter {
    /// Adds the next document, by its metadata as JSON.
    pub(crate) fn add(&mut self, metadata: &[u8]) {
        let text = text_in(metadata).unwrap_or_default();
        let mut places = Vec::new();
        for_each_word(&text, Side::Document, |word| places.push(self.place_of(&text[word])));
        places.sort_unstable();
        let doc = self.lengths.len() as u32;
        for same in places.chunk_by(|a, b| a == b) {
            self.postings[same[0]].push(Posting { doc, count: same.len() as u32 });
        }
        self.lengths.push(places.len() as u32);
    }

    fn place_of(&mut self, word: &str) -> usize {
        if let Some(place) = self.spellings.get(word) {
            return *place;
        }
        let place = *self.places.entry(term_of(word)).or_insert_with(|| {
            self.postings.push(PostingWriter::default());
            self.postings.len() - 1
        });
        self.spellings.insert(word.into(), place);
        place
    }

    fn finish(self) -> NewTerms {
        let Self { spellings, places, mut postings, lengths } = self;
        drop(spellings);
        let terms = places.into_iter().map(|(term, place)| (term, std::mem::take(&mut postings[place])));
        NewTerms::new(terms.collect(), lengths)
    }

    pub(crate) fn write(self, out: &mut FrameWriter) -> Result<()> {
        self.finish().write(RULES, out)
    }
}

/// How many texts there are, and how many terms in all of them. A document without terms is no text.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) texts: u64,
    pub(super) terms: u64,
}

impl Totals {
    pub(super) fn of<'a>(lengths: impl Iterator<Item = &'a u32>) -> Self {
        lengths.fold(Self::default(), |Self { texts, terms }, length| Self {
            texts: texts + u64::from(*length > 0),
            terms: terms + u64::from(*length),
        })
    }
}

enum Source {
    Stored(StoredTerms),
    /// From the texts of a segment that an earlier release wrote.
    Made(NewTerms),
}

impl Source {
    fn of(segment: &SegmentFile) -> Result<Self> {
        if StoredTerms::are_in(&segment.frame, RULES) {
            return StoredTerms::read(&segment.frame, segment.len()).map(Self::Stored);
        }
        let mut inverter = Inverter::default();
        if may_hold_texts(segment) {
            let _ahead = segment.frame.read_ahead();
            for doc in 0..segment.len() as u32 {
                inverter.add(segment.written_record(doc)?.metadata);
            }
        }
        Ok(Self::Made(inverter.finish()))
    }

    fn view<'a>(&'a self, segment: &'a SegmentFile) -> Terms<'a> {
        match self {
            Self::Stored(stored) => stored.view(&segment.frame),
            Self::Made(made) => made.view(),
        }
    }
}

fn may_hold_texts(segment: &SegmentFile) -> bool {
    TEXT_FIELDS.iter().any(|field| !matches!(find_column(&segment.frame, &[field.to_string()]), Ok(Found::Nowhere)))
}

/// The terms of one segment, found or made on first use.
#[derive(Default)]
pub(crate) struct Inverted {
    loaded: OnceLock<(Source, Totals)>,
    are_missing: OnceLock<bool>,
    /// Held while loading, so that threads which ask at once do not each make the terms.
    loading: Mutex<()>,
}

impl Inverted {
    /// The totals count deleted documents too.
    pub(super) fn of<'a>(&'a self, segment: &'a SegmentFile) -> Result<(Terms<'a>, Totals)> {
        let (source, totals) = self.loaded.get().map_or_else(|| self.load(segment), Ok)?;
        Ok((source.view(segment), *totals))
    }

    fn load(&self, segment: &SegmentFile) -> Result<&(Source, Totals)> {
        let _alone = self.loading.lock();
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let source = Source::of(segment)?;
        let totals = Totals::of(source.view(segment).lengths.iter());
        Ok(self.loaded.get_or_init(|| (source, totals)))
    }

    /// Whether writing the segment again would spare each process making its terms.
    pub(crate) fn are_missing(&self, segment: &SegmentFile) -> bool {
        *self.are_missing.get_or_init(|| !StoredTerms::are_in(&segment.frame, RULES) && may_hold_texts(segment))
    }
}
