//! Ranks a few sentences for a question, and marks the words that matched.
//!
//!     cargo run --release -p mv-encode --example highlight -- colbert-ir/colbertv2.0 "why do leaves turn red?"

use std::process::ExitCode;

use mv_encode::Model;

const DOCUMENTS: [&str; 3] = [
    "The sea has two tides a day, because the moon pulls on the water.",
    "In autumn a tree takes back its chlorophyll, and red pigments show in the leaves.",
    "Bread rises when yeast turns sugar into gas.",
];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [model, question] => search(model, question).map_err(|error| error.to_string()),
        _ => Err("usage: highlight MODEL QUESTION".into()),
    };
    outcome.inspect_err(|message| eprintln!("{message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn search(model: &str, question: &str) -> mv_encode::Result<()> {
    let model = Model::load(model)?;
    let query = &model.encode_queries(&[question])?[0];
    let mut hits = Vec::new();
    for (text, document) in DOCUMENTS.iter().zip(model.encode_documents(&DOCUMENTS)?) {
        let (mut score, mut matched) = (0.0, Vec::new());
        for (wanted, span) in query.vectors.chunks(model.dim()).zip(&query.spans) {
            let dots = document.vectors.chunks(model.dim()).map(|row| row.iter().zip(wanted).map(|(a, b)| a * b).sum());
            let (best, place): (f32, _) =
                dots.zip(&document.spans).max_by(|a: &(f32, _), b| a.0.total_cmp(&b.0)).expect("markers have vectors");
            score += best;
            matched.extend(place.clone().filter(|_| span.is_some() && best > 0.5));
        }
        let mark = |(at, letter): (usize, char)| {
            if matched.iter().any(|span| span.contains(&at)) { letter.to_ascii_uppercase() } else { letter }
        };
        hits.push((score, text.char_indices().map(mark).collect::<String>()));
    }
    hits.sort_by(|a, b| b.0.total_cmp(&a.0));
    hits.iter().for_each(|(score, text)| println!("{score:5.1}  {text}"));
    Ok(())
}
