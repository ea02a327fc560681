"""Upkeep, backups, folders that move, and numbers out of range."""

import fcntl
import shutil

import numpy as np
import pytest
from test_processes import run

import mv_index


@pytest.fixture(scope="module")
def neglected_files(tmp_path_factory):
    path = tmp_path_factory.mktemp("neglected")
    index = mv_index.Index.create(path, 8)
    index.add(map(str, range(4200)), np.random.default_rng(0).standard_normal((4200, 2, 8)))
    with open(path / "upkeep.lock", "w") as upkeep:
        fcntl.flock(upkeep, fcntl.LOCK_EX)
        index.delete(map(str, range(1100)))
        mv_index._native.wind_down(index)
    return path


@pytest.fixture
def neglected(neglected_files, tmp_path):
    """An index that is too large for its commits to do the upkeep that is due."""
    index = mv_index.Index.open(shutil.copytree(neglected_files, tmp_path / "neglected"))
    assert index.info()["upkeep_due"]
    return index


@pytest.mark.parametrize(
    "script",
    [
        "index.maintain()",
        "index.delete('2000')",
        "mv_index.Index.open(index.path).delete('2000')",
        "import atexit; atexit.register(index.delete, '2000')",
        "import multiprocessing as m; m.get_context('fork').Process(target=index.delete, args=['2000']).start()",
        """
        for n in range(4):
            if os.fork() == 0:
                os._exit(index.delete(str(2000 + n)))
            os.wait()
        """,
        """
        import warnings; warnings.simplefilter("ignore")
        index.delete("2000")
        if os.fork() == 0:
            signal.alarm(60)
            index.delete("2001")
            index.maintain()
            sys.exit(len(index.search(np.ones(8))) - 10)
        assert os.wait()[1] == 0
        """,
    ],
)
def test_no_short_script_leaves_upkeep_undone(neglected, script):
    run(neglected, script)
    assert not neglected.info()["upkeep_due"]
    neglected.check()


def test_a_backup_inside_a_write_has_the_version_before_it(create, tmp_path):
    index = create()
    index.add("old", np.ones(8))

    def batches():
        yield ["new"], np.ones((1, 8))
        index.backup(tmp_path / "copy")
        with pytest.raises(mv_index.NestedWriteError):
            index.maintain()

    index.add_batches(batches())
    assert mv_index.Index.open(tmp_path / "copy").ids() == ["old"]
    with pytest.raises(mv_index.IndexExistsError):
        index.backup(tmp_path / "copy")


def test_a_stale_handle_is_refused(create):
    stale = create(2)
    shutil.rmtree(stale.path)
    fresh = mv_index.Index.create(stale.path, 4)
    with pytest.raises(mv_index.IndexNotFoundError, match="open it again"):
        stale.add("a", np.ones((2, 2)))
    assert len(fresh) == 0


def test_a_batch_sees_one_version(create):
    index = create()
    index.add("a", np.ones(8))

    class Meddling:
        def __array__(self, dtype=None, copy=None):
            index.delete("a")
            return np.ones((1, 8))

    found = index.search_batch([np.ones((1, 8), np.float32)] * 600 + [Meddling()])
    assert "a" not in index and all(len(hits) == 1 for hits in found)


def test_numbers_out_of_range_are_refused_at_once(create):
    index, query = create(128), np.ones((1, 128))
    huge = np.broadcast_to(np.float32(1), (100_000_000, 128))
    for call in [
        lambda: index.search(query, k=2**64),
        lambda: index.search(query, ef=-(2**70)),
        lambda: index.search_batch([query], gamma=2**64),
        lambda: index.measure_recall([query], k=2**64),
        lambda: index.add("a", query, pool_factor=2**64),
        lambda: mv_index.Index.create(index.path / "other", 2**64),
        lambda: index.search(huge),
        lambda: index.add("a", huge),
        lambda: index.add(["a"], [huge]),
        lambda: index.add(["a"], huge[None]),
        lambda: index.add(["a"], huge, doclens=[len(huge)]),
        lambda: index.tune(huge),
        lambda: mv_index.maxsim(query, [huge]),
    ]:
        with pytest.raises(mv_index.InvalidInputError, match="limit"):
            call()
