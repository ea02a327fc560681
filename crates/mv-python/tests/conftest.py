import re
from pathlib import Path

import pytest

import mv_index

ROOT = Path(__file__).resolve().parents[3]
MODEL = ROOT / "crates/mv-encode/tests/tiny-colbert"


@pytest.fixture
def create(tmp_path_factory):
    """Makes an empty index in a folder of its own."""
    return lambda dim=8, **options: mv_index.Index.create(tmp_path_factory.mktemp("index"), dim, **options)


@pytest.fixture
def texts(create):
    """An empty index with a tiny model, which matches identical words."""
    return create(None, model=MODEL)


@pytest.fixture
def run_guide(tmp_path, monkeypatch):
    """Runs the Python examples of a page of docs/ in an empty folder, with a tiny model for the real one."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
        assert examples
        exec("".join(examples).replace('"colbert-ir/colbertv2.0"', repr(str(MODEL))), {})

    return run
