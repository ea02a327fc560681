//! ColBERT's forward pass written the slow and obvious way, in f64.

use mv_encode::Encoding;

use crate::tiny::{self, DIM, HEADS, LAYERS, Tensors, WIDTH};

pub type Rows = Vec<Vec<f64>>;

/// Asserts that `actual` holds the vectors of these space-separated tokens. A `~` before a token means that it is
/// not attended to, and a `-` that its vector is dropped.
#[track_caller]
pub fn check(actual: &Encoding, tokens: &str) {
    let tokens: Vec<_> = tokens.split_whitespace().collect();
    check_rows(actual, &tokens, forward(&tokens));
}

/// `rows` are the projection's, for all the tokens.
#[track_caller]
pub fn check_rows(actual: &Encoding, tokens: &[&str], rows: Rows) {
    let kept = rows.iter().zip(tokens).filter(|(_, token)| !token.starts_with('-'));
    let expected: Vec<_> = kept.flat_map(|(row, _)| row.iter().map(|x| x / dot(row, row).sqrt())).collect();
    assert_eq!((actual.vectors.len(), actual.spans.len()), (expected.len(), expected.len() / DIM));
    for (index, (&actual, expected)) in actual.vectors.iter().zip(expected).enumerate() {
        assert!((f64::from(actual) - expected).abs() < 1e-5, "row {}: {actual} is not {expected}", index / DIM);
    }
}

fn forward(tokens: &[&str]) -> Rows {
    let (tensors, vocabulary) = (&tiny::tensors(), tiny::vocabulary());
    let embed = |(position, token): (usize, &&str)| {
        let id = vocabulary.iter().position(|known| known == token.trim_start_matches(['~', '-'])).expect(token);
        let at = |table, row, i| {
            f64::from(tensors[&format!("bert.embeddings.{table}_embeddings.weight")].1[row * WIDTH + i])
        };
        (0..WIDTH).map(|i: usize| at("word", id, i) + at("position", position, i) + at("token_type", 0, i)).collect()
    };
    let mut x = norm(tensors, "bert.embeddings", tokens.iter().enumerate().map(embed).collect());
    for layer in (0..LAYERS).map(|index| format!("bert.encoder.layer.{index}")) {
        let dense = |name: &str, x: &Rows| linear(tensors, &format!("{layer}.{name}"), x);
        let [q, k, v] = ["query", "key", "value"].map(|name| dense(&format!("attention.self.{name}"), &x));
        let context = q.iter().map(|q| attend(q, &k, &v, |at| !tokens[at].starts_with('~'))).collect();
        x = norm(tensors, &format!("{layer}.attention.output"), sum(x, dense("attention.output.dense", &context)));
        let inner =
            dense("intermediate.dense", &x).into_iter().map(|row| row.into_iter().map(gelu).collect()).collect();
        x = norm(tensors, &format!("{layer}.output"), sum(x, dense("output.dense", &inner)));
    }
    linear(tensors, "linear", &x)
}

pub fn attend(query: &[f64], keys: &Rows, values: &Rows, sees: impl Fn(usize) -> bool) -> Vec<f64> {
    let size = WIDTH / HEADS;
    let mut out = Vec::new();
    for head in (0..HEADS).map(|head| head * size..(head + 1) * size) {
        let weight = |key: &[f64]| (dot(&query[head.clone()], &key[head.clone()]) / (size as f64).sqrt()).exp();
        let weights: Vec<_> = (0..keys.len()).map(|at| if sees(at) { weight(&keys[at]) } else { 0.0 }).collect();
        let total: f64 = weights.iter().sum();
        out.extend(head.map(|i| values.iter().zip(&weights).map(|(value, w)| value[i] * w / total).sum::<f64>()));
    }
    out
}

fn values(tensors: &Tensors, name: String) -> Option<Vec<f64>> {
    Some(tensors.get(&name)?.1.iter().map(|&x| x.into()).collect())
}

pub fn linear(tensors: &Tensors, name: &str, x: &Rows) -> Rows {
    let weight = values(tensors, format!("{name}.weight")).unwrap();
    let bias = values(tensors, format!("{name}.bias")).unwrap_or(vec![0.0; weight.len()]);
    x.iter().map(|row| weight.chunks(row.len()).zip(&bias).map(|(w, b)| dot(w, row) + b).collect()).collect()
}

fn norm(tensors: &Tensors, name: &str, x: Rows) -> Rows {
    layer_norm(tensors, &format!("{name}.LayerNorm"), 0.0, x)
}

pub fn layer_norm(tensors: &Tensors, name: &str, epsilon: f64, mut x: Rows) -> Rows {
    let [scale, bias] =
        ["weight", "bias"].map(|part| values(tensors, format!("{name}.{part}")).unwrap_or(vec![0.0; WIDTH]));
    for row in &mut x {
        let mean = row.iter().sum::<f64>() / WIDTH as f64;
        let deviation = (row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / WIDTH as f64 + epsilon).sqrt();
        row.iter_mut().enumerate().for_each(|(i, x)| *x = (*x - mean) / deviation * scale[i] + bias[i]);
    }
    x
}

/// `x` times the normal distribution's mass below `x`, from its power series.
pub fn gelu(x: f64) -> f64 {
    let terms = std::iter::successors(Some((x, 3.0)), |(term, n)| Some((term * x * x / n, n + 2.0)));
    let series: f64 = terms.take(150).map(|(term, _)| term).sum();
    x * (0.5 + series * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt())
}

pub fn sum(a: Rows, b: Rows) -> Rows {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a + b).collect()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
