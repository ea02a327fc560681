//! The terms of a segment's texts, each with the documents that hold it.

use mv_graph::{CodeBuffer, Codes};

use super::frame::{Frame, FrameWriter, Section};
use super::list::{List, sealed, unsealed, write_list};
use crate::Result;

const HEAD: &str = "term-head";
const TERMS: &str = "terms";
const POSTINGS: &str = "postings";
const LENGTHS: &str = "text-lengths";

/// A document that holds a term, and how often.
#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub(crate) doc: u32,
    pub(crate) count: u32,
}

/// One term's postings, in rising order of documents.
#[derive(Default)]
pub(crate) struct PostingWriter {
    bytes: Vec<u8>,
    documents: u32,
    last: u32,
}

fn push_number(bytes: &mut Vec<u8>, number: u32) {
    postcard::to_io(&number, bytes).expect("plain data serializes");
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(number)
}

impl PostingWriter {
    pub(crate) fn push(&mut self, Posting { doc, count }: Posting) {
        // Most counts are 1, which the step's lowest bit says without a number of its own.
        push_number(&mut self.bytes, 2 * (doc - self.last) + u32::from(count > 1));
        if count > 1 {
            push_number(&mut self.bytes, count);
        }
        self.last = doc;
        self.documents += 1;
    }

    fn finish(self) -> Vec<u8> {
        let mut item = Vec::new();
        push_number(&mut item, self.documents);
        item.extend(self.bytes);
        sealed(item)
    }
}

/// One term's postings as they are stored.
#[derive(Clone, Copy, Default)]
pub(crate) struct Postings<'a> {
    pub(crate) documents: u32,
    bytes: &'a [u8],
}

impl Postings<'_> {
    /// None if they are unreadable, or if `visit` refuses one.
    #[inline(always)]
    pub(crate) fn try_for_each(mut self, mut visit: impl FnMut(Posting) -> Option<()>) -> Option<()> {
        let mut doc = 0u32;
        for _ in 0..self.documents {
            let step = take_number(&mut self.bytes)?;
            doc = doc.checked_add(step / 2)?;
            let count = if step % 2 == 1 { take_number(&mut self.bytes)? } else { 1 };
            visit(Posting { doc, count })?;
        }
        Some(())
    }
}

/// The terms of a segment, wherever they lie.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    count: u32,
    terms: Codes<'a>,
    postings: Codes<'a>,
    /// How many terms each document's text has. Empty if no document has any.
    pub(crate) lengths: &'a [u32],
}

impl<'a> Terms<'a> {
    /// None if they are damaged.
    pub(crate) fn postings(&self, term: &str) -> Option<Postings<'a>> {
        let mut places = 0..self.count;
        while !places.is_empty() {
            let middle = places.start.midpoint(places.end);
            match self.terms.get(middle).cmp(term.as_bytes()) {
                std::cmp::Ordering::Less => places.start = middle + 1,
                std::cmp::Ordering::Greater => places.end = middle,
                std::cmp::Ordering::Equal => {
                    let mut bytes = unsealed(self.postings.get(middle))?;
                    return Some(Postings { documents: take_number(&mut bytes)?, bytes });
                }
            }
        }
        Some(Postings::default())
    }
}

/// Terms in memory.
#[derive(Default)]
pub(crate) struct NewTerms {
    terms: CodeBuffer,
    postings: CodeBuffer,
    lengths: Vec<u32>,
}

impl NewTerms {
    pub(crate) fn new(mut terms: Vec<(String, PostingWriter)>, lengths: Vec<u32>) -> Self {
        terms.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self {
            lengths: if terms.is_empty() { Vec::new() } else { lengths },
            terms: terms.iter().map(|(term, _)| term).collect(),
            postings: terms.into_iter().map(|(_, postings)| postings.finish()).collect(),
        }
    }

    pub(crate) fn view(&self) -> Terms<'_> {
        let count = self.terms.len() as u32;
        Terms { count, terms: self.terms.view(), postings: self.postings.view(), lengths: &self.lengths }
    }

    /// `rules` numbers the way in which texts were made into terms.
    pub(crate) fn write(&self, rules: u32, out: &mut FrameWriter) -> Result<()> {
        let Terms { count, terms, postings, lengths } = self.view();
        out.array(HEAD, &[rules, count])?;
        write_list(out, TERMS, (0..count).map(|at| terms.get(at)))?;
        write_list(out, POSTINGS, (0..count).map(|at| postings.get(at)))?;
        out.array(LENGTHS, lengths)
    }
}

/// Terms in a segment's file.
pub(crate) struct StoredTerms {
    count: u32,
    terms: List,
    postings: List,
    lengths: Section,
}

impl StoredTerms {
    /// Whether a segment has terms that were made by these rules.
    pub(crate) fn are_in(frame: &Frame, rules: u32) -> bool {
        frame.array(&frame.section(HEAD)).first() == Some(&rules)
    }

    pub(crate) fn read(frame: &Frame, documents: usize) -> Result<Self> {
        let lengths = frame.checked::<u32>(LENGTHS)?.len();
        match *frame.checked::<u32>(HEAD)? {
            [_, count] if lengths == if count == 0 { 0 } else { documents } => Ok(Self {
                count,
                terms: List::find(frame, TERMS, count as usize),
                postings: List::find(frame, POSTINGS, count as usize),
                lengths: frame.section(LENGTHS),
            }),
            _ => Err(frame.damaged("its terms do not fit its documents")),
        }
    }

    pub(crate) fn view<'a>(&self, frame: &'a Frame) -> Terms<'a> {
        Terms {
            count: self.count,
            terms: self.terms.view(frame),
            postings: self.postings.view(frame),
            lengths: frame.array(&self.lengths),
        }
    }
}
