//! Which field holds the id, the text or the vectors. The usual names match whatever their case, `_`, `-` and spaces.

use anyhow::{Result, anyhow};

use crate::file::{listed, shown};
use crate::options::{Choice, Options, Role};

/// `pid` comes first because a passage's id is unique where its document's is not.
const DOCUMENT_IDS: [&str; 5] = ["pid", "docid", "documentid", "docno", "corpusid"];
pub(crate) const QUERY_IDS: [&str; 3] = ["queryid", "qid", "questionid"];
/// These tell apart the rows of one document.
const PART_IDS: [&str; 4] = ["chunkid", "passageid", "segmentid", "pageid"];
const DOCUMENT_TEXTS: [&str; 5] = ["contents", "content", "body", "passage", "pagecontent"];
const QUERY_TEXTS: [&str; 2] = ["query", "question"];
const VECTORS: [&str; 6] = ["vectors", "embeddings", "vector", "embedding", "emb", "lasthiddenstate"];
pub(crate) const MASKS: [&str; 4] = ["attentionmask", "attentionmasks", "mask", "masks"];

fn is_spelling_of(usual: &str, name: &str) -> bool {
    let letters = name.bytes().filter(|byte| !b"_- ".contains(byte));
    letters.map(|byte| byte.to_ascii_lowercase()).eq(usual.bytes())
}

pub(crate) fn is_among(usual: &[&str], name: &str) -> bool {
    usual.iter().any(|usual| is_spelling_of(usual, name))
}

/// The one of `names` that is earliest in `usual`.
pub(crate) fn find<'a>(usual: &[&str], names: &[&'a str]) -> Option<&'a str> {
    usual.iter().find_map(|usual| names.iter().copied().find(|name| is_spelling_of(usual, name)))
}

/// The fields that an id is made from.
pub(crate) enum IdFields<'a> {
    None,
    /// Those that the options name.
    Named,
    One(&'a str),
    /// The row is a part of a document, and its own id may only count within that.
    Part {
        document: &'a str,
        part: &'a str,
    },
}

pub(crate) fn id<'a>(names: &[&'a str], options: &Options) -> IdFields<'a> {
    if !options.id_fields.is_empty() && options.id_fields.iter().all(|name| names.contains(&name.as_str())) {
        return IdFields::Named;
    }
    let (document, query) = (find(&DOCUMENT_IDS, names), find(&QUERY_IDS, names));
    let own = if names.contains(&"_id") { Some("_id") } else { find(&["id"], names) };
    let own = own.or(query.filter(|_| options.role == Role::Queries));
    match (own, document, find(&PART_IDS, names)) {
        (None, Some(document), Some(part)) => IdFields::Part { document, part },
        _ => own.or(document).or(query).map_or(IdFields::None, IdFields::One),
    }
}

/// Whether a column of this name could give the id.
pub(crate) fn is_id(name: &str, options: &Options) -> bool {
    options.id_fields.iter().any(|named| named == name)
        || [&["id"][..], &DOCUMENT_IDS, &QUERY_IDS, &PART_IDS].iter().any(|usual| is_among(usual, name))
}

/// Whether a column of this name could give the text.
pub(crate) fn is_text(name: &str, options: &Options) -> bool {
    match &options.text_field {
        Some(named) => named == name,
        None => [&["text"][..], &DOCUMENT_TEXTS, &QUERY_TEXTS].iter().any(|usual| is_among(usual, name)),
    }
}

/// The field that the options name; else `text`; else the only one with another usual name.
pub(crate) fn text<'a>(names: &[&'a str], options: &Options) -> Result<&'a str> {
    let missing = |wanted: &str| {
        Choice::TextField.needed(format!("there is no field named {}, only {}", shown(wanted), listed(names)))
    };
    if let Some(named) = &options.text_field {
        return names.iter().copied().find(|name| name == named).ok_or_else(|| missing(named));
    }
    let tiers: [&[&str]; 3] = match options.role {
        Role::Documents => [&["text"], &DOCUMENT_TEXTS, &QUERY_TEXTS],
        Role::Queries => [&["text"], &QUERY_TEXTS, &DOCUMENT_TEXTS],
    };
    for usual in tiers {
        let found: Vec<&str> = names.iter().copied().filter(|name| is_among(usual, name)).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(only),
            _ => return Err(Choice::TextField.needed(format!("the text could be any of {}", listed(&found)))),
        }
    }
    Err(missing("text"))
}

/// Which of these arrays of numbers holds the vectors: the one asked for, the only one, or one with a usual name.
pub(crate) fn vectors<'a>(arrays: &[&'a str], options: &Options) -> Result<&'a str> {
    let candidates: Vec<&str> = arrays.iter().copied().filter(|name| !is_among(&MASKS, name)).collect();
    let found = match (&options.vector_field, &candidates[..]) {
        (Some(named), _) => arrays.iter().copied().find(|name| name == named),
        (None, [only]) => Some(*only),
        (None, _) => find(&VECTORS, &candidates),
    };
    found.ok_or_else(|| match &options.vector_field {
        _ if candidates.is_empty() => anyhow!("found no array of vectors"),
        Some(named) => anyhow!("found no vectors named {}, only {}", shown(named), listed(&candidates)),
        None => Choice::VectorField.needed(format!("the vectors could be any of {}", listed(&candidates))),
    })
}
