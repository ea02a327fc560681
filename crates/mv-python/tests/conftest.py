import pytest

import mv_index


@pytest.fixture
def create(tmp_path_factory):
    """Makes an empty index in a folder of its own."""
    return lambda dim=8, **options: mv_index.Index.create(tmp_path_factory.mktemp("index"), dim, **options)
