"""Compare mv-encode's vectors, at each precision, with those of PyLate or sentence-transformers (PyTorch, f32).

pip install pylate   # or: pip install "sentence-transformers>=6"
cargo build --release -p mv-encode --example dump
python compare_pytorch.py pylate target/release/examples/dump MODEL corpus.jsonl queries.jsonl
"""

import argparse
import itertools
import json
import subprocess
from typing import Any

import numpy as np

AWKWARD = [
    "  Naïve CAFÉ,   中文 🙂\n\n\tdef f(x):\n        return x**2  ",
    "|||EMAIL_ADDRESS||| cafe\u0301 isn't [unused5]",
]


def read_texts(path: str, count: int) -> list[str]:
    with open(path, encoding="utf-8") as lines:
        records = map(json.loads, itertools.islice(lines, count))
        return [f"{record.get('title', '')} {record['text']}".strip() for record in records]


def reference(library: str, name: str, documents: list[str], queries: list[str], length: int) -> list[list[Any]]:
    if library == "pylate":
        from pylate.models import ColBERT  # type: ignore

        model = ColBERT(name, device="cpu", document_length=length)
        return [model.encode(documents, is_query=False, batch_size=1), model.encode(queries, batch_size=1)]
    from sentence_transformers import MultiVectorEncoder  # type: ignore

    model = MultiVectorEncoder(name, device="cpu")
    model[0].document_length = length
    return [model.encode_document(documents, batch_size=1), model.encode_query(queries, batch_size=1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["pylate", "sentence-transformers"])
    for name in ("dump", "model", "corpus", "queries"):
        parser.add_argument(name)
    parser.add_argument("--count", type=int, default=16, help="documents; there are up to four times as many queries")
    parser.add_argument("--length", type=int, default=300, help="where documents are cut")
    args = parser.parse_args()
    documents = read_texts(args.corpus, args.count) + AWKWARD
    # The libraries cut long queries, and mv-encode does not.
    queries = [text for text in read_texts(args.queries, 4 * args.count) if len(text) <= 80]
    expected = reference(args.library, args.model, documents, queries, args.length)
    requests = f"{json.dumps([args.length, documents])}\n{json.dumps([None, queries])}\n"
    for precision in ("f32", "int16", "int8"):
        answers = subprocess.check_output([args.dump, args.model, precision], input=requests, text=True).splitlines()
        for kind, answer, matrices in zip(("documents", "queries"), answers, expected, strict=True):
            pairs = zip(json.loads(answer), map(np.asarray, matrices), strict=True)
            cosines = np.concatenate([(np.reshape(flat, rows.shape) * rows).sum(axis=1) for flat, rows in pairs])
            figures = f"mean {cosines.mean():.6f}, worst 1% {np.quantile(cosines, 0.01):.6f}, least {cosines.min():.6f}"
            print(f"{precision}, {len(matrices)} {kind}, {len(cosines)} vectors: cosine's {figures}")


if __name__ == "__main__":
    main()
