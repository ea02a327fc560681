//! Serves `compare_pytorch.py`: answers each line `[max_tokens, texts]` with a line of vectors. Queries have
//! `null` for `max_tokens`.

use std::error::Error;
use std::io;

use mv_encode::Model;
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::load(std::env::args().nth(1).ok_or("usage: dump MODEL < requests.jsonl")?)?;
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
