//! The readers of users' files. The first line is the file's role and extension, and the rest is the file.
#![no_main]

use mv_fuzz::folder_with;
use mv_input::{Options, Source, read_ids, read_qrels, read_texts};

fn read_all(source: Source) {
    for batch in source.open().into_iter().flatten().flatten() {
        assert_eq!(batch.doclens.iter().sum::<usize>() * batch.dim, batch.vectors.len());
        assert!(batch.ids.is_none_or(|ids| ids.len() == batch.doclens.len()));
        assert!(batch.metadata.is_none_or(|metadata| metadata.len() == batch.doclens.len()));
    }
}

// The Parquet reader catches its library's panics, where the fuzzer's hook would abort. Any that escapes is a crash.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |data: &[u8]| {
    let mut parts = data.splitn(2, |byte| *byte == b'\n');
    let name = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    let Some((role, extension)) = name.split_once('.') else { return };
    if extension.len() > 16 || !extension.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return;
    }
    let files = [
        (format!("file.{extension}"), parts.next().unwrap_or_default().to_vec()),
        (
            "sound.jsonl".to_owned(),
            b"{\"id\": \"a\", \"vectors\": [[1, 0]]}\n{\"id\": \"b\", \"vectors\": [[0, 1]]}\n".to_vec(),
        ),
        ("sound.fvecs".to_owned(), [1, 0, 0, 0, 0, 0, 128, 63].repeat(3)),
    ];
    let folder = folder_with(&files);
    let [path, with_ids, rows] = files.map(|(name, _)| folder.path().join(name));
    match role {
        "vectors" => read_all(Source { vectors: path, ..Source::default() }),
        "metadata" => read_all(Source { vectors: with_ids, metadata: Some(path), ..Source::default() }),
        "doclens" => read_all(Source { vectors: rows, doclens: Some(path), ..Source::default() }),
        "mask" => read_all(Source { vectors: rows, mask: Some(path), ..Source::default() }),
        "ids" => drop(read_ids(&path)),
        "qrels" => drop(read_qrels(&path)),
        "texts" => {
            read_texts(&path, &Options::default()).into_iter().flatten().take_while(Result::is_ok).for_each(drop)
        }
        _ => {}
    }
});
