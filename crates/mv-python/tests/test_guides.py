import pytest


@pytest.mark.parametrize("page", ["python.md", "colpali.md", "from-fast-plaid.md", "searching.md", "keywords.md"])
def test_examples_run(run_guide, page):
    run_guide(page)
