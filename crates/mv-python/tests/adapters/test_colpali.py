"""The ColPali guide, with a tiny model of transformers in place of its random vectors."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import ColPaliConfig, ColPaliForRetrieval, PaliGemmaConfig

GUIDE = Path(__file__).resolve().parents[4] / "docs/colpali.md"
PATCHES, PROMPT, IMAGE_TOKEN = 1024, 6, 63


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    vision = {"model_type": "siglip_vision_model", "image_size": 448, "patch_size": 14, **sizes}
    text = {"model_type": "gemma", "vocab_size": 64, "num_key_value_heads": 1, "head_dim": 32, **sizes}
    vlm = PaliGemmaConfig(vision_config=vision, text_config=text, image_token_index=IMAGE_TOKEN, projection_dim=32)
    return ColPaliForRetrieval(ColPaliConfig(vlm_config=vlm)).to(torch.bfloat16).eval()


@pytest.fixture(scope="module")
def pages(model):
    ids = torch.tensor([[IMAGE_TOKEN] * PATCHES + list(range(2, 2 + PROMPT))] * 4)
    return model(input_ids=ids, attention_mask=torch.ones_like(ids), pixel_values=torch.randn(4, 3, 448, 448))


def questions(model, mask):
    mask = torch.tensor(mask)
    return model(input_ids=torch.randint(2, IMAGE_TOKEN, mask.shape), attention_mask=mask)


def test_the_guide_runs_on_the_models_output(model, pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL))
    # A model that has learnt nothing finds no particular page.
    code, dropped = re.subn(r"(?m)^(pages =|query =|assert best).*$", "", code)
    assert dropped == 3
    names = {"pages": pages, "query": questions(model, [[1] * 20])}
    exec(code, names)
    assert names["scores"].max(axis=1).sum() == pytest.approx(names["best"].score, rel=1e-3)


def test_padded_batches_score_as_in_torch(model, pages, create):
    index, queries = create(128), questions(model, [[1, 1, 1, 1], [0, 1, 1, 1], [1, 1, 0, 0]])
    index.add_batches([(list("abcd"), pages)])
    with torch.no_grad():
        maps = torch.einsum("qnd,pmd->qpnm", queries.embeddings.float(), pages.embeddings.float()).numpy()
    for hits, expected in zip(index.search_batch(queries, k=4), maps.max(axis=3).sum(axis=2), strict=True):
        assert {hit.id: hit.score for hit in hits} == pytest.approx(dict(zip("abcd", expected, strict=True)), abs=1e-3)
    assert np.allclose(index.similarity_map(queries.embeddings[1], "c"), maps[1, 2], atol=1e-3)
