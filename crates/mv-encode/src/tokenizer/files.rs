//! Reads a tokenizer from `tokenizer.json` or `vocab.txt`, with the settings in `tokenizer_config.json`.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use tokenizers::models::bpe::BPE;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::{BertNormalizer, Lowercase, Sequence};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{
    AddedToken, AddedVocabulary, Encoding, Model, ModelWrapper, NormalizerWrapper, PostProcessor, PostProcessorWrapper,
    PreTokenizerWrapper,
};
use twox_hash::XxHash3_128;

use super::tokens::Added;
use super::{Roles, Tokenizer, missing};
use crate::checkpoint::{Checkpoint, read_json, read_text};
use crate::network::Config;
use crate::{Error, Result};

const SETTINGS: &str = "tokenizer_config.json";
/// The classes, with or without `Fast`, that do nothing but what the files say.
const PLAIN_CLASSES: [&str; 5] =
    ["BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "PreTrainedTokenizer", "TokenizersBackend"];

/// As in `tokenizer.json`.
#[derive(Deserialize)]
struct File<'a> {
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    post_processor: Option<PostProcessorWrapper>,
    /// Parsed once its kind is known, which is several times quicker than trying each kind.
    #[serde(borrow)]
    model: &'a RawValue,
    #[serde(default)]
    added_tokens: Vec<Added>,
}

/// As in `tokenizer_config.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    tokenizer_class: Option<String>,
    padding_side: Option<String>,
    add_prefix_space: Option<bool>,
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    added_tokens_decoder: HashMap<u32, Added>,
    cls_token: Option<Named>,
    sep_token: Option<Named>,
    mask_token: Option<Named>,
    unk_token: Option<Named>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Named {
    Plain(String),
    Described { content: String },
}

struct Parts {
    normalizer: NormalizerWrapper,
    pre_tokenizer: PreTokenizerWrapper,
    post_processor: Option<PostProcessorWrapper>,
    model: ModelWrapper,
    added: Vec<Added>,
}

impl Tokenizer {
    /// `wants_lower_case` is asked only if the tokenizer keeps case.
    pub fn load(
        checkpoint: &Checkpoint,
        config: &Config,
        wants_lower_case: impl FnOnce() -> Result<bool>,
    ) -> Result<Self> {
        let file = checkpoint.if_available("tokenizer.json")?;
        // `tokenizer.json` describes itself, and `vocab.txt` does not.
        let settings =
            if file.is_some() { checkpoint.if_available(SETTINGS)? } else { checkpoint.optional(SETTINGS)? };
        let settings: Settings = settings.as_deref().map(read_json).transpose()?.unwrap_or_default();
        settings.check(config)?;
        let mut parts = match file {
            Some(path) => Parts::from_file(&path)?,
            None => Parts::from_vocabulary(checkpoint, &settings, config)?,
        };
        if let NormalizerWrapper::BertNormalizer(bert) = &mut parts.normalizer {
            bert.lowercase = settings.do_lower_case.unwrap_or(bert.lowercase);
            bert.strip_accents = settings.strip_accents.or(bert.strip_accents);
            bert.handle_chinese_chars = settings.tokenize_chinese_chars.unwrap_or(bert.handle_chinese_chars);
        }
        let keeps_case = !matches!(&parts.normalizer, NormalizerWrapper::BertNormalizer(bert) if bert.lowercase);
        if keeps_case && wants_lower_case()? {
            parts.normalizer = Sequence::new(vec![Lowercase.into(), parts.normalizer]).into();
        }
        parts.assemble(settings.roles(), config.common.vocab_size)
    }
}

impl Settings {
    fn check(&self, config: &Config) -> Result<()> {
        let class = self.tokenizer_class.as_ref().or(config.common.tokenizer_class.as_ref());
        if let Some(class) = class.filter(|class| !PLAIN_CLASSES.contains(&class.trim_end_matches("Fast"))) {
            return Err(Error::Unsupported(format!("its tokenizer_class is {class}, which splits words its own way")));
        }
        if self.padding_side.as_deref() == Some("left") || self.add_prefix_space == Some(true) {
            return Err(Error::Unsupported("its tokenizer pads on the left, or adds a space there".into()));
        }
        Ok(())
    }

    fn roles(self) -> Roles {
        let or = |named, usual: &str| match named {
            Some(Named::Plain(content) | Named::Described { content }) => content,
            None => usual.to_owned(),
        };
        Roles {
            first: or(self.cls_token, "[CLS]"),
            last: or(self.sep_token, "[SEP]"),
            mask: or(self.mask_token, "[MASK]"),
            unknown: or(self.unk_token, "[UNK]"),
        }
    }
}

impl Parts {
    fn from_file(path: &Path) -> Result<Self> {
        let unsupported = |cause: String| {
            Error::Unsupported(format!("its tokenizer.json is not BERT's WordPiece or ModernBERT's BPE: {cause}"))
        };
        let text = read_text(path)?;
        let file: File = serde_json::from_str(&text).map_err(|cause| Error::file(path, cause))?;
        let normalizer = file.normalizer.unwrap_or_else(|| Sequence::new(Vec::new()).into());
        let (model, pre_tokenizer) = match (&normalizer, file.pre_tokenizer) {
            (NormalizerWrapper::BertNormalizer(_), Some(words @ PreTokenizerWrapper::BertPreTokenizer(_))) => {
                (serde_json::from_str::<WordPiece>(file.model.get()).map(ModelWrapper::from), words)
            }
            (_, Some(PreTokenizerWrapper::ByteLevel(bytes))) if bytes.use_regex && !bytes.add_prefix_space => {
                (serde_json::from_str::<BPE>(file.model.get()).map(ModelWrapper::from), bytes.into())
            }
            (_, other) => return Err(unsupported(format!("it has {normalizer:?} and {other:?}"))),
        };
        if !works_by_letter(&normalizer) {
            return Err(unsupported(format!("it has {normalizer:?}")));
        }
        let model = model.map_err(|cause| unsupported(cause.to_string()))?;
        Ok(Self { normalizer, pre_tokenizer, post_processor: file.post_processor, model, added: file.added_tokens })
    }

    fn from_vocabulary(checkpoint: &Checkpoint, settings: &Settings, config: &Config) -> Result<Self> {
        let path = checkpoint.require("vocab.txt")?;
        let model = WordPiece::read_bytes(read_text(&path)?.as_bytes())
            .and_then(|vocabulary| WordPiece::builder().vocab(vocabulary).build())
            .map_err(|cause| Error::file(&path, cause))?;
        let described = settings.added_tokens_decoder.iter();
        let mut added: Vec<_> = described.map(|(&id, added)| Added { id, ..added.clone() }).collect();
        if added.is_empty() && model.get_vocab_size() < config.common.vocab_size {
            let listed: HashMap<String, u32> = checkpoint.optional_json("added_tokens.json")?.unwrap_or_default();
            added.extend(listed.into_iter().map(|(content, id)| Added {
                content,
                id,
                normalized: true,
                ..Added::default()
            }));
        }
        added.sort_by_key(|added| added.id);
        let normalizer = BertNormalizer::default().into();
        Ok(Self {
            normalizer,
            pre_tokenizer: BertPreTokenizer.into(),
            post_processor: None,
            model: model.into(),
            added,
        })
    }

    fn assemble(self, roles: Roles, vocab_size: usize) -> Result<Tokenizer> {
        let vocabulary_hash = self.check_vocabulary(vocab_size)?;
        let Self { normalizer, pre_tokenizer, post_processor, model, added } = self;
        let ordinary = added.iter().filter(|added| !added.special);
        let mut finder = AddedVocabulary::new();
        let added_to_finder = finder.add_tokens(ordinary.clone().map(Added::to_find), &model, Some(&normalizer));
        added_to_finder.map_err(|cause| Error::Unsupported(format!("its added tokens cannot be used: {cause}")))?;
        let found_ids =
            ordinary.filter_map(|added| Some((finder.token_to_id(&added.content, &model)?, added.id))).collect();
        let tokenizer =
            Tokenizer { normalizer, pre_tokenizer, model, added, finder, found_ids, vocabulary_hash, roles };
        let around = [tokenizer.require(&tokenizer.roles.first)?, tokenizer.require(&tokenizer.roles.last)?];
        let framed = post_processor.map(|processor| processor.process(Encoding::default(), None, true));
        if framed.is_some_and(|framed| !framed.is_ok_and(|framed| framed.get_ids() == around)) {
            let Roles { first, last, .. } = tokenizer.roles;
            return Err(Error::Unsupported(format!("its tokenizer does not put a text between {first} and {last}")));
        }
        Ok(tokenizer)
    }

    /// Also hashes it.
    fn check_vocabulary(&self, vocab_size: usize) -> Result<u64> {
        let unknown = match &self.model {
            ModelWrapper::WordPiece(pieces) => Some(&pieces.unk_token),
            ModelWrapper::BPE(pairs) if pairs.dropout.is_none_or(|share| share == 0.0) => pairs.unk_token.as_ref(),
            _ => return Err(Error::Unsupported("its tokenizer drops merges at random".into())),
        };
        if let Some(unknown) = unknown.filter(|unknown| self.model.token_to_id(unknown).is_none()) {
            return Err(missing(unknown));
        }
        let mut vocabulary = self.model.get_vocab();
        vocabulary.extend(self.added.iter().map(|added| (added.content.clone(), added.id)));
        let mut sum = 0u64;
        for (token, id) in vocabulary {
            if id as usize >= vocab_size {
                let problem = format!("its token {token:?} has id {id}, but its vocab_size is {vocab_size}");
                return Err(Error::Unsupported(problem));
            }
            sum = sum.wrapping_add(XxHash3_128::oneshot_with_seed(id.into(), token.as_bytes()) as u64);
        }
        Ok(sum)
    }
}

impl Added {
    fn to_find(&self) -> AddedToken {
        let Self { content, special, rstrip, lstrip, single_word, normalized, .. } = self.clone();
        AddedToken { content, special, rstrip, lstrip, single_word, normalized }
    }
}

/// Whether it gives the same for a text in stretches as for the whole.
fn works_by_letter(normalizer: &NormalizerWrapper) -> bool {
    use NormalizerWrapper::{BertNormalizer, Lowercase, NFC, NFD, NFKC, NFKD, Sequence, StripAccents};
    match normalizer {
        Sequence(steps) => steps.as_ref().iter().all(works_by_letter),
        BertNormalizer(_) | Lowercase(_) | NFC(_) | NFD(_) | NFKC(_) | NFKD(_) | StripAccents(_) => true,
        _ => false,
    }
}
