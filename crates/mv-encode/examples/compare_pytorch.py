"""Compare mv-encode's vectors and speed with PyLate's (PyTorch, f32), on one thread.

pip install pylate psutil
cargo build --release -p mv-encode --example dump
python compare_pytorch.py target/release/examples/dump MODEL corpus.jsonl queries.jsonl
"""

import argparse
import itertools
import json
import os
import subprocess
import time
from functools import partial
from typing import Any

import numpy as np
import psutil  # type: ignore
import torch  # type: ignore
from pylate.models import ColBERT  # type: ignore

DOCUMENT_TOKENS = 300
TURN = 8


def read_texts(path: str, count: int) -> list[str]:
    with open(path, encoding="utf-8") as lines:
        records = map(json.loads, itertools.islice(lines, count))
        return [f"{record.get('title', '')} {record['text']}".strip() for record in records]


def compare(reference: Any, ours: Any, texts: list[str], is_query: bool) -> None:
    """Take turns on a few texts at a time, so that a busy machine slows both alike."""
    expect = partial(reference.encode, is_query=is_query, show_progress_bar=False)
    seconds = {"mv-encode": 0.0, "PyTorch, batches of 1": 0.0, f"PyTorch, batches of {TURN}": 0.0}
    cosine = 1.0
    for start in range(0, len(texts), TURN):
        turn = texts[start : start + TURN]
        before = sum(ours.cpu_times()[:2])
        print(json.dumps([None if is_query else DOCUMENT_TOKENS, turn]), file=ours.stdin, flush=True)
        actual = json.loads(ours.stdout.readline())
        seconds["mv-encode"] += sum(ours.cpu_times()[:2]) - before
        for batch_size in (1, TURN):
            before = time.process_time()
            expected = expect(turn, batch_size=batch_size)
            seconds[f"PyTorch, batches of {batch_size}"] += time.process_time() - before
        for flat, rows in zip(actual, expected, strict=True):
            cosine = min(cosine, (np.reshape(flat, rows.shape) * rows).sum(axis=1).min())
    masks = (reference.tokenize([text], is_query=is_query)["attention_mask"] for text in texts)
    tokens = sum(mask.numel() for mask in masks)
    print(f"{len(texts)} {'queries' if is_query else 'documents'}, {tokens} tokens: lowest cosine {cosine:.7f}")
    for name, spent in seconds.items():
        print(f"  {name}: {tokens / spent:.0f} tokens per CPU second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("dump", "model", "corpus", "queries"):
        parser.add_argument(name)
    parser.add_argument("--count", type=int, default=16)
    args = parser.parse_args()
    torch.set_num_threads(1)
    reference = ColBERT(args.model, device="cpu", document_length=DOCUMENT_TOKENS)
    reference.encode(["warm up"])
    # PyLate cuts long queries, and mv-encode does not.
    fits = reference.query_length - 3
    queries = [
        text for text in read_texts(args.queries, 2 * args.count) if len(reference.tokenizer.tokenize(text)) <= fits
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([args.dump, args.model], env=os.environ | {"RAYON_NUM_THREADS": "1"}, **pipes) as ours:
        print('[null, ["warm up"]]', file=ours.stdin, flush=True)
        ours.stdout.readline()
        compare(reference, ours, read_texts(args.corpus, args.count), is_query=False)
        compare(reference, ours, queries, is_query=True)


if __name__ == "__main__":
    main()
