//! Turns each layout's settings into a recipe, with the defaults of the library that writes that layout.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use super::layout::{ENCODER_SETTINGS, METADATA};
use super::{Edges, Expansion, Frame, Layout, Recipe};
use crate::checkpoint::{Checkpoint, require_settings};
use crate::tokenizer::Tokenizer;
use crate::{Error, Result};

const QUERY_LENGTH: usize = 32;
const DOCUMENT_LENGTH: usize = 180;

/// As in `artifact.metadata` or `config_sentence_transformers.json`.
#[derive(Default, Deserialize)]
struct Settings {
    model_type: Option<String>,
    // Stanford's `query_token_id` holds the token itself; its `query_token` is only a label.
    #[serde(alias = "query_token_id")]
    query_prefix: Option<String>,
    #[serde(alias = "doc_token_id")]
    document_prefix: Option<String>,
    #[serde(alias = "query_maxlen")]
    query_length: Option<usize>,
    #[serde(alias = "doc_maxlen")]
    document_length: Option<usize>,
    #[serde(alias = "attend_to_mask_tokens")]
    attend_to_expansion_tokens: Option<bool>,
    do_query_expansion: Option<bool>,
    mask_punctuation: Option<bool>,
    skiplist_words: Option<Vec<String>>,
    prompts: Option<HashMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
    truncate_dim: Option<std::num::NonZeroUsize>,
}

/// As sentence-transformers 6 writes `sentence_bert_config.json`.
#[derive(Deserialize)]
struct EncoderSettings {
    document_length: Option<usize>,
    query_expansion: Option<ExpansionSettings>,
}

/// Its `strategy` says only whether a long query is cut, and we keep those whole.
#[derive(Deserialize)]
struct ExpansionSettings {
    length: usize,
    #[serde(default)]
    attend: bool,
    token: Option<String>,
}

#[derive(Default, Deserialize)]
struct MaskSettings {
    skiplist_words: Option<Vec<String>>,
    skiplist_tasks: Option<Vec<String>>,
    keep_only_token_ids: Option<Vec<u32>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Library {
    Stanford,
    PyLate,
    SentenceTransformers,
}

#[derive(Clone, Copy)]
enum Role {
    Query,
    Document,
}

struct Reader<'a> {
    library: Library,
    settings: Settings,
    mask: MaskSettings,
    tokenizer: &'a Tokenizer,
}

impl Recipe {
    pub fn load(checkpoint: &Checkpoint, layout: &Layout, tokenizer: &Tokenizer, max_tokens: usize) -> Result<Self> {
        let reader = Reader::new(checkpoint, layout, tokenizer)?;
        let EncoderSettings { document_length, query_expansion } = reader.encoder_settings(checkpoint)?;
        let mut query = reader.frame(Role::Query)?;
        if let Some(ExpansionSettings { length, attend, token }) = query_expansion {
            let token = tokenizer.require(token.as_ref().unwrap_or(&tokenizer.roles.mask))?;
            query.expansion = Some(Expansion { token, length: length.min(max_tokens), is_attended: attend });
        }
        Ok(Self {
            query,
            document: reader.frame(Role::Document)?,
            document_length: document_length.unwrap_or(DOCUMENT_LENGTH).min(max_tokens),
            most_dimensions: reader.settings.truncate_dim.map_or(usize::MAX, usize::from),
        })
    }
}

impl<'a> Reader<'a> {
    fn new(checkpoint: &Checkpoint, layout: &Layout, tokenizer: &'a Tokenizer) -> Result<Self> {
        if layout.is_stanford() {
            let settings = checkpoint.optional_json(METADATA)?.unwrap_or_default();
            return Ok(Self { library: Library::Stanford, settings, mask: MaskSettings::default(), tokenizer });
        }
        let settings: Settings = checkpoint.json("config_sentence_transformers.json")?;
        let is_newer = settings.model_type.as_deref() == Some("MultiVectorEncoder") || layout.mask.is_some();
        if is_newer && !layout.normalizes {
            return Err(Error::Unsupported("its vectors are not of unit length".into()));
        }
        let mask = layout.mask.as_ref().map(|folder| checkpoint.json(&format!("{folder}/config.json")));
        let mask: MaskSettings = mask.transpose()?.unwrap_or_default();
        if mask.keep_only_token_ids.as_ref().is_some_and(|ids| !ids.is_empty()) {
            return Err(Error::Unsupported("it has keep_only_token_ids".into()));
        }
        let library = if is_newer { Library::SentenceTransformers } else { Library::PyLate };
        Ok(Self { library, settings, mask, tokenizer })
    }

    fn encoder_settings(&self, checkpoint: &Checkpoint) -> Result<EncoderSettings> {
        let Settings { query_length, document_length, attend_to_expansion_tokens: attend, .. } = self.settings;
        let expansion = ExpansionSettings {
            length: query_length.unwrap_or(QUERY_LENGTH),
            attend: attend == Some(true),
            token: None,
        };
        let query_expansion = (self.settings.do_query_expansion != Some(false)).then_some(expansion);
        if self.library != Library::SentenceTransformers {
            return Ok(EncoderSettings { document_length, query_expansion });
        }
        let json: Value = checkpoint.json(ENCODER_SETTINGS)?;
        let plain = [("transformer_task", json!("feature-extraction")), ("processing_kwargs", json!({}))];
        require_settings(&json, plain)?;
        require_settings(&json["modality_config"], [("message", Value::Null)])?;
        require_settings(&json["modality_config"]["text"], [("method_output_name", json!("last_hidden_state"))])?;
        let mut own: EncoderSettings = checkpoint.json(ENCODER_SETTINGS)?;
        // A checkpoint can keep PyLate's settings beside the newer ones, which they complete.
        own.document_length = own.document_length.or(document_length);
        if json.get("query_expansion").is_none() && (self.settings.query_prefix.is_some() || query_length.is_some()) {
            own.query_expansion = query_expansion;
        }
        Ok(own)
    }

    fn frame(&self, role: Role) -> Result<Frame> {
        let tokenizer = self.tokenizer;
        let mut opening = vec![tokenizer.require(&tokenizer.roles.first)?];
        let prefix = self.prefix(role);
        if !prefix.is_empty() {
            // Stanford's code, and so its training, puts the unknown token for a marker that the vocabulary lacks.
            let is_unknown = self.library == Library::Stanford && tokenizer.id(prefix).is_none();
            opening.push(tokenizer.require(if is_unknown { &tokenizer.roles.unknown } else { prefix })?);
        }
        let prompt = self.prompt(role)?;
        let (special, prompt) = tokenizer.split_prompt(prompt.strip_prefix(prefix).unwrap_or(prompt))?;
        opening.extend(special);
        Ok(Frame {
            opening,
            prompt: prompt.to_owned(),
            prompt_tokens: tokenizer.words(prompt).map(|word| word.tokens.len()).sum(),
            edges: if self.library == Library::PyLate { Edges::Trimmed } else { Edges::Kept },
            closing: tokenizer.require(&tokenizer.roles.last)?,
            expansion: None,
            skipped: self.skipped(role),
        })
    }

    /// The token after the first.
    fn prefix(&self, role: Role) -> &str {
        let (given, stanford, pylate) = match role {
            Role::Query => (&self.settings.query_prefix, "[unused0]", "[Q] "),
            Role::Document => (&self.settings.document_prefix, "[unused1]", "[D] "),
        };
        given.as_deref().unwrap_or(match self.library {
            Library::Stanford => stanford,
            Library::PyLate => pylate,
            Library::SentenceTransformers => "",
        })
    }

    fn prompt(&self, role: Role) -> Result<&str> {
        let named = |name: &str| self.settings.prompts.as_ref()?.get(name)?.as_deref();
        let own = match role {
            Role::Query => named("query"),
            Role::Document => ["document", "passage", "corpus"].into_iter().find_map(named),
        };
        // PyLate saves an empty prompt for each role, and still applies the default one.
        let own = own.filter(|prompt| !prompt.is_empty() || self.library == Library::SentenceTransformers);
        match (own, &self.settings.default_prompt_name) {
            (Some(prompt), _) => Ok(prompt),
            (None, Some(name)) => {
                named(name).ok_or_else(|| Error::Unsupported(format!("it lacks its prompt {name:?}")))
            }
            (None, None) => Ok(""),
        }
    }

    fn skipped(&self, role: Role) -> BTreeSet<u32> {
        let task = match role {
            Role::Query => "query",
            Role::Document => "document",
        };
        let applies = self.mask.skiplist_tasks.as_deref().unwrap_or(&["document".into()]).contains(&task.into());
        let punctuation: Vec<_> = ('!'..='~').filter(char::is_ascii_punctuation).map(String::from).collect();
        let words = match self.library {
            _ if !applies => &[],
            Library::Stanford if self.settings.mask_punctuation == Some(false) => &[],
            Library::Stanford => &punctuation[..],
            Library::PyLate => self.settings.skiplist_words.as_ref().unwrap_or(&punctuation),
            Library::SentenceTransformers => self.mask.skiplist_words.as_deref().unwrap_or_default(),
        };
        // In PyLate a word that is not in the vocabulary stands for the unknown token.
        let unknown = self.tokenizer.id(&self.tokenizer.roles.unknown).filter(|_| self.library == Library::PyLate);
        words.iter().filter_map(|word| self.tokenizer.id(word).or(unknown)).collect()
    }
}
