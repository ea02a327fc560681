//! Where a checkpoint keeps its projection and settings.
//!
//! | Layout | Projection | Settings |
//! |---|---|---|
//! | Stanford | Among the encoder's weights | `artifact.metadata` |
//! | PyLate | The folders in `modules.json` | `config_sentence_transformers.json` |
//! | sentence-transformers | The same | That, `sentence_bert_config.json` and the mask module's folder |

use serde::Deserialize;
use serde_json::{Value, json};

use crate::checkpoint::{Checkpoint, is_plain_name, read_json, require_settings};
use crate::network::{Activation, DenseSpec};
use crate::weights::Weights;
use crate::{Error, Result};

const MODULES: &str = "modules.json";
pub(super) const METADATA: &str = "artifact.metadata";
pub(super) const ENCODER_SETTINGS: &str = "sentence_bert_config.json";

/// The modules after the encoder. Stanford's layout has none.
#[derive(Default)]
pub(crate) struct Layout {
    dense: Vec<DenseModule>,
    /// The folder of the module that skips tokens.
    pub(super) mask: Option<String>,
    pub(super) normalizes: bool,
}

struct DenseModule {
    folder: String,
    activation: Activation,
    is_residual: bool,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Layout {
    pub fn detect(checkpoint: &Checkpoint) -> Result<Self> {
        let list = match checkpoint.optional(MODULES) {
            // The list is hidden, but the settings are there.
            Err(Error::Unavailable { .. }) if checkpoint.if_available(METADATA)?.is_some() => None,
            other => other?,
        };
        let modules: Vec<Module> = list.as_deref().map(read_json).transpose()?.unwrap_or_default();
        let mut layout = Self::default();
        for Module { path, class } in modules {
            match class.rsplit('.').next() {
                Some("Transformer") if path.is_empty() => {}
                Some("Dense") if is_plain_name(&path) && !layout.normalizes => {
                    layout.dense.push(DenseModule::load(checkpoint, path)?);
                }
                Some("MultiVectorMask") if is_plain_name(&path) && layout.mask.is_none() => layout.mask = Some(path),
                Some("Normalize") => layout.normalizes = true,
                Some("Pooling") => return Err(Error::Unsupported("it pools each text into a single vector".into())),
                _ => return Err(Error::Unsupported(format!("it has the module {class:?} in {path:?}"))),
            }
        }
        Ok(layout)
    }

    pub(super) fn is_stanford(&self) -> bool {
        self.dense.is_empty() && self.mask.is_none()
    }

    /// Whether texts are put in lower case before the tokenizer gets them.
    pub fn lowers_case(&self, checkpoint: &Checkpoint) -> Result<bool> {
        let settings: Option<Value> =
            if self.is_stanford() { None } else { checkpoint.optional_json(ENCODER_SETTINGS)? };
        Ok(settings.is_some_and(|settings| settings["do_lower_case"] == true))
    }

    /// The layers that take the encoder's rows to ColBERT's vectors. There is at least one.
    pub fn projections(&self, checkpoint: &Checkpoint, encoder: &Weights) -> Result<Vec<DenseSpec>> {
        if self.dense.is_empty() {
            return Ok(vec![DenseSpec {
                weights: encoder.clone(),
                activation: Activation::Identity,
                is_residual: false,
            }]);
        }
        let open = |module: &DenseModule| {
            let weights = Weights::open(checkpoint.require(&format!("{}/model.safetensors", module.folder))?)?;
            Ok(DenseSpec { weights, activation: module.activation, is_residual: module.is_residual })
        };
        self.dense.iter().map(open).collect()
    }
}

impl DenseModule {
    fn load(checkpoint: &Checkpoint, folder: String) -> Result<Self> {
        let config: Value = checkpoint.json(&format!("{folder}/config.json"))?;
        require_settings(
            &config,
            ["module_input_name", "module_output_name"].map(|key| (key, json!("token_embeddings"))),
        )?;
        let class = &config["activation_function"];
        let activation = class.as_str().and_then(Activation::named);
        let activation =
            activation.ok_or_else(|| Error::Unsupported(format!("its {folder} has the activation {class}")))?;
        Ok(Self { folder, activation, is_residual: config["use_residual"] == true })
    }
}
