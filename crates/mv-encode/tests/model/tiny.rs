//! Generates the checkpoint in `tests/tiny-colbert`, and variations on it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use half::{bf16, f16};
use mv_encode::{Model, Precision};
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const WIDTH: usize = 32;
pub const HEADS: usize = 4;
pub const LAYERS: usize = 2;
pub const DIM: usize = 16;
const INNER: usize = 40;
const POSITIONS: usize = 512;
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tiny-colbert");
const WORDS: &str = "the of and to in is are was on for with it that this what why how who where when does do not \
    cat dog bird fish tree leaves water sea moon sun star rain snow fire bread yeast sugar coffee tea cafe red green \
    blue river city train music book cell virus protein vector search index query graph text mask sep play sleep \
    eat run fly swim turn rise ##ing ##ed ##es ##er 中 文 。";

/// In f32, which the naive pass can check.
pub static MODEL: LazyLock<Model> = LazyLock::new(|| load(Path::new(FIXTURE), Precision::F32));

fn load(folder: &Path, precision: Precision) -> Model {
    Model::load_with(folder, &precision.into(), |_| ControlFlow::Continue(())).unwrap()
}

/// Among the vectors that two models make of one text.
pub fn least_cosine(a: &Model, b: &Model) -> f32 {
    let [a, b] = [a, b].map(|model| model.encode_documents(&[WORDS]).unwrap().remove(0).vectors);
    let products: Vec<f32> = a.iter().zip(b).map(|(a, b)| a * b).collect();
    products.chunks(DIM).map(|row| row.iter().sum()).fold(1.0, f32::min)
}

pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn vocabulary() -> Vec<String> {
    let special = "[PAD] [unused0] [unused1] [UNK] [CLS] [SEP] [MASK]".split(' ').map(String::from);
    let single = ('!'..='~').filter(|c| !c.is_ascii_uppercase()).map(String::from);
    let continued = ('0'..='9').chain('a'..='z').map(|c| format!("##{c}"));
    special.chain(single).chain(continued).chain(WORDS.split(' ').map(String::from)).collect()
}

/// Shapes and values by name.
pub type Tensors = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// Makes tensors of seeded values.
pub struct Random(ChaCha8Rng, Tensors);

impl Random {
    pub fn new() -> Self {
        Self(ChaCha8Rng::seed_from_u64(1), Tensors::new())
    }

    pub fn add(&mut self, name: String, shape: &[usize], centre: f32, spread: f32) {
        // Rounded to bf16, so that every number type stores the same model.
        let mut value = || bf16::from_f32(centre + spread * ((self.0.next_u32() % 513) as f32 / 256.0 - 1.0)).to_f32();
        self.1.insert(name, (shape.to_vec(), (0..shape.iter().product()).map(|_| value()).collect()));
    }

    pub fn take(&mut self) -> Tensors {
        std::mem::take(&mut self.1)
    }
}

pub fn tensors() -> Tensors {
    let mut random = Random::new();
    // Words outweigh positions and context, so that a search finds the query's words.
    for (table, rows, spread) in
        [("word", vocabulary().len(), 1.0), ("position", POSITIONS, 0.125), ("token_type", 2, 0.125)]
    {
        random.add(format!("bert.embeddings.{table}_embeddings.weight"), &[rows, WIDTH], 0.0, spread);
    }
    let mut norms = vec!["bert.embeddings".to_owned()];
    for layer in (0..LAYERS).map(|index| format!("bert.encoder.layer.{index}")) {
        for (name, outputs, inputs, spread) in [
            ("attention.self.query", WIDTH, WIDTH, 0.5),
            ("attention.self.key", WIDTH, WIDTH, 0.5),
            ("attention.self.value", WIDTH, WIDTH, 0.125),
            ("attention.output.dense", WIDTH, WIDTH, 0.125),
            ("intermediate.dense", INNER, WIDTH, 0.5),
            ("output.dense", WIDTH, INNER, 0.125),
        ] {
            random.add(format!("{layer}.{name}.weight"), &[outputs, inputs], 0.0, spread);
            random.add(format!("{layer}.{name}.bias"), &[outputs], 0.0, 0.125);
        }
        norms.extend([format!("{layer}.attention.output"), format!("{layer}.output")]);
    }
    for norm in norms {
        random.add(format!("{norm}.LayerNorm.weight"), &[WIDTH], 1.0, 0.25);
        random.add(format!("{norm}.LayerNorm.bias"), &[WIDTH], 0.0, 0.125);
    }
    random.add("linear.weight".into(), &[DIM, WIDTH], 0.0, 0.5);
    random.take()
}

pub fn safetensors(tensors: &Tensors, dtype: Dtype) -> Vec<u8> {
    let encode = |&value: &f32| match dtype {
        Dtype::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
        Dtype::BF16 => bf16::from_f32(value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let bytes: Vec<Vec<u8>> = tensors.values().map(|(_, values)| values.iter().flat_map(encode).collect()).collect();
    let views = (tensors.iter().zip(&bytes))
        .map(|((name, (shape, _)), bytes)| (name, TensorView::new(dtype, shape.clone(), bytes).unwrap()));
    safetensors::serialize(views, None).unwrap()
}

/// A fresh copy of the checkpoint, to change at will.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("model.safetensors", safetensors(&tensors(), Dtype::F16));
        folder.write("vocab.txt", vocabulary().join("\n") + "\n");
        let config = json!({
            "hidden_size": WIDTH, "intermediate_size": INNER, "max_position_embeddings": POSITIONS,
            "model_type": "bert", "num_attention_heads": HEADS, "num_hidden_layers": LAYERS, "type_vocab_size": 2,
            "vocab_size": vocabulary().len(),
        });
        folder.write("config.json", format!("{config:#}\n"));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn set(&self, file: &str, key: &str, value: Value) {
        let mut json = fs::read(self.path().join(file)).map_or(json!({}), |old| serde_json::from_slice(&old).unwrap());
        json[key] = value;
        self.write(file, json.to_string());
    }

    pub fn load(&self) -> Model {
        self.load_at(Precision::F32)
    }

    pub fn load_at(&self, precision: Precision) -> Model {
        load(self.path(), precision)
    }
}

#[test]
fn the_committed_checkpoint_is_the_generated_one() {
    let generated = Folder::new();
    for file in ["config.json", "model.safetensors", "vocab.txt"] {
        let (expected, committed) = (fs::read(generated.path().join(file)).unwrap(), Path::new(FIXTURE).join(file));
        if std::env::var_os("UPDATE_FIXTURE").is_some() {
            fs::write(&committed, &expected).unwrap();
        }
        assert!(fs::read(committed).unwrap() == expected, "{file} is stale; run this test with UPDATE_FIXTURE=1");
    }
}
