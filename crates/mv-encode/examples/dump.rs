//! Serves `compare_pytorch.py`: answers each line `[max_tokens, texts]` with a line of vectors. Queries have
//! `null` for `max_tokens`.

use std::error::Error;
use std::io;
use std::ops::ControlFlow;

use mv_encode::{Model, Precision};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, name, precision] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: dump MODEL PRECISION < requests.jsonl".into());
    };
    let model = Model::load_with(name, &precision.parse::<Precision>()?.into(), |_| ControlFlow::Continue(()))?;
    for line in io::stdin().lines() {
        let (cut_at, texts): (Option<usize>, Vec<String>) = serde_json::from_str(&line?)?;
        let encodings = match cut_at {
            Some(max_tokens) => model.encode_documents_truncated(&texts, max_tokens)?,
            None => model.encode_queries(&texts)?,
        };
        println!("{}", json!(encodings.iter().map(|encoding| &encoding.vectors).collect::<Vec<_>>()));
    }
    Ok(())
}
