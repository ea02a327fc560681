//! What ColBERT adds to BERT: markers, query expansion, skipped tokens and a projection.
//!
//! Stanford's layout keeps the settings in `artifact.metadata` and the projection among BERT's weights. PyLate's
//! keeps them in `config_sentence_transformers.json` and in the folders that `modules.json` lists.

use std::collections::HashSet;

use serde::Deserialize;

use crate::bert::Sequence;
use crate::checkpoint::{Checkpoint, is_plain_name};
use crate::layers::Linear;
use crate::tokenizer::{Token, Tokenizer};
use crate::weights::Weights;
use crate::{Error, Result};

/// Either layout's settings. What is missing takes ColBERTv2's value.
#[derive(Default, Deserialize)]
struct Settings {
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
    default_prompt_name: Option<String>,
}

pub(crate) struct Recipe {
    pub query: Frame,
    pub document: Frame,
    pub document_length: usize,
}

/// How one kind of text is presented to the model, and which of its vectors are kept.
pub(crate) struct Frame {
    opening: Vec<u32>,
    closing: u32,
    mask: u32,
    filled_length: usize,
    attend_to_masks: bool,
    skipped: HashSet<u32>,
}

impl Recipe {
    pub fn load(checkpoint: &Checkpoint, layout: &Layout, tokenizer: &Tokenizer, max_tokens: usize) -> Result<Self> {
        let settings: Settings = match layout {
            Layout::Stanford => checkpoint.optional_json("artifact.metadata")?.unwrap_or_default(),
            // PyLate's models have markers of their own, so guessing would give wrong vectors.
            Layout::PyLate(_) => checkpoint.json("config_sentence_transformers.json")?,
        };
        if let Some(prompt) = settings.default_prompt_name {
            return Err(Error::Unsupported(format!("it needs the prompt {prompt:?}")));
        }
        let frame = |marker: Option<String>, default, filled_length, skipped| {
            let opening = ["[CLS]", marker.as_deref().unwrap_or(default)].into_iter().filter(|token| !token.is_empty());
            Ok(Frame {
                opening: opening.map(|token| tokenizer.require(token)).collect::<Result<_>>()?,
                closing: tokenizer.require("[SEP]")?,
                mask: tokenizer.require("[MASK]")?,
                filled_length,
                attend_to_masks: settings.attend_to_expansion_tokens.unwrap_or(false),
                skipped,
            })
        };
        let skipped = match (settings.skiplist_words, settings.mask_punctuation) {
            // PyLate looks these up as tokens, so one that is not in the vocabulary stands for [UNK].
            (Some(words), _) => words.iter().filter_map(|word| tokenizer.id(word).or(tokenizer.id("[UNK]"))).collect(),
            (None, Some(false)) => HashSet::new(),
            (None, _) => {
                ('!'..='~').filter(char::is_ascii_punctuation).filter_map(|c| tokenizer.id(&c.to_string())).collect()
            }
        };
        let expand = settings.do_query_expansion.unwrap_or(true);
        let query_length = if expand { settings.query_length.unwrap_or(32).min(max_tokens) } else { 0 };
        Ok(Self {
            query: frame(settings.query_prefix, "[unused0]", query_length, HashSet::new())?,
            document: frame(settings.document_prefix, "[unused1]", 0, skipped)?,
            document_length: settings.document_length.unwrap_or(180).min(max_tokens),
        })
    }
}

impl Frame {
    pub fn markers(&self) -> usize {
        self.opening.len() + 1
    }

    pub fn wrap(&self, text: Vec<Token>) -> Sequence {
        let marker = |id| Token { id, span: None };
        let mut tokens: Vec<_> = self.opening.iter().copied().map(marker).chain(text).collect();
        tokens.push(marker(self.closing));
        let unfilled = tokens.len();
        tokens.resize(self.filled_length.max(unfilled), marker(self.mask));
        Sequence { attended: if self.attend_to_masks { tokens.len() } else { unfilled }, tokens }
    }

    pub fn keeps(&self, token: &Token) -> bool {
        token.span.is_none() || !self.skipped.contains(&token.id)
    }
}

pub(crate) enum Layout {
    Stanford,
    /// With the folders of its projections, in order.
    PyLate(Vec<String>),
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

#[derive(Deserialize)]
struct Dense {
    activation_function: Option<String>,
    use_residual: Option<bool>,
}

impl Layout {
    pub fn detect(checkpoint: &Checkpoint) -> Result<Self> {
        let mut folders = Vec::new();
        for Module { path, class } in checkpoint.optional_json::<Vec<_>>("modules.json")?.unwrap_or_default() {
            match class.rsplit('.').next() {
                Some("Transformer") if path.is_empty() => {}
                Some("Dense") if is_plain_name(&path) => folders.push(path),
                Some("Pooling") => return Err(Error::Unsupported("it pools each text into a single vector".into())),
                _ => return Err(Error::Unsupported(format!("it has the module {class:?} in {path:?}"))),
            }
        }
        Ok(if folders.is_empty() { Self::Stanford } else { Self::PyLate(folders) })
    }

    /// The layers that take BERT's rows of `width` to ColBERT's vectors. There is at least one.
    pub fn projections(&self, checkpoint: &Checkpoint, bert: &Weights, mut width: usize) -> Result<Vec<Linear>> {
        let mut load = |weights: &Weights| {
            let Some(&[outputs @ (1..), _]) = weights.shape("linear.weight") else {
                return Err(Error::Unsupported("it has no ColBERT projection (the tensor linear.weight)".into()));
            };
            Linear::load(weights, "linear", std::mem::replace(&mut width, outputs), outputs)
        };
        let Self::PyLate(folders) = self else { return Ok(vec![load(bert)?]) };
        let load_folder = |folder| {
            let dense: Dense = checkpoint.json(&format!("{folder}/config.json"))?;
            if dense.use_residual == Some(true) || dense.activation_function.is_some_and(|f| !f.ends_with("Identity")) {
                return Err(Error::Unsupported(format!("its {folder} has an activation or a residual connection")));
            }
            load(&Weights::open(checkpoint.require(&format!("{folder}/model.safetensors"))?)?)
        };
        folders.iter().map(load_folder).collect()
    }
}
