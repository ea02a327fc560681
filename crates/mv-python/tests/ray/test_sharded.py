"""A sharded index against one ordinary index of the same documents."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import ray

# isort: split
import psutil  # Ray brings its own

import mv_index
from mv_index.ray import ShardedIndex, connect
from mv_index.ray._layout import Layout

RNG = np.random.default_rng(0)
IDS = [f"d{at}" for at in range(60)]
PADDED = RNG.standard_normal((60, 4, 8), dtype=np.float32)
DOCLENS = RNG.integers(1, 5, 60)
PADDED[np.arange(4) >= DOCLENS[:, None]] = 0
DOCUMENTS = [document[:length] for document, length in zip(PADDED, DOCLENS, strict=True)]
METADATA = [{"year": 2000 + at, "in a": [at % 7, True] if at % 2 else at % 4} if at % 5 else None for at in range(60)]
QUERIES = RNG.standard_normal((5, 3, 8), dtype=np.float32)


@pytest.fixture
def single(tmp_path):
    return mv_index.Index.create(tmp_path / "single", 8)


def assert_same(lists, expected):
    assert [[(hit.id, hit.metadata) for hit in hits] for hits in lists] == [
        [(hit.id, hit.metadata) for hit in hits] for hits in expected
    ]
    for field in ("score", "normalized_score"):
        scores = [[getattr(hit, field) for hits in side for hit in hits] for side in (lists, expected)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 0},
        {"k": 100},
        {"ef": 40},
        {"exact": True},
        {"gamma": 2, "weights": [1, 0.5, 2]},
        {"filter": "year >= ? AND year IN ?", "params": [2020, {2001, 2021, 2033}]},
        {"subset": ["d1", "d2", "d44", "missing"]},
        {"subset": []},
        {"group_by": "in a", "k": 15},
    ],
    ids=str,
)
def test_searches_as_one_index(index, single, options):
    for each in (index, single):
        each.add(IDS, DOCUMENTS, metadata=METADATA)
    expected = single.search_batch(QUERIES, **options)
    assert_same(index.search_batch(QUERIES, **options), expected)
    assert_same([index.search(QUERIES[0], **options)], expected[:1])


@pytest.mark.parametrize(
    ("arguments", "pool_factor"),
    [
        ((IDS, PADDED), 1),
        ((IDS, PADDED, DOCLENS), 2),
        ((np.array(IDS), np.concatenate(DOCUMENTS).astype(np.float16), DOCLENS), 1),
        ((IDS, [document.tolist() for document in DOCUMENTS]), 1),
        ((IDS, PADDED[:, 0]), 1),
        (("one", DOCUMENTS[0], None, {"a": 1}), 1),
        ((["twice", "twice"], DOCUMENTS[:2]), 1),
        (([], []), 1),
    ],
)
def test_takes_every_layout(index, single, arguments, pool_factor):
    for each in (index, single):
        each.add(*arguments, pool_factor=pool_factor)
    ragged = [QUERIES[0], np.zeros((0, 8)), QUERIES[1, :1]]
    assert len(index) == len(single)
    assert_same(index.search_batch(ragged), single.search_batch(ragged))


@pytest.mark.parametrize("options", [{}, {"group_by": "in a"}, {"group_by": "in a", "filter": "year > 2009 OR FALSE"}])
def test_pages_as_one_index_also_through_ties(index, single, options):
    for each in (index, single):
        each.add(IDS, DOCUMENTS[:20] * 3, metadata=METADATA)
    hits = []
    while page := index.search(QUERIES[0], 4, after=hits[-1] if hits else None, **options):
        hits += page
    assert_same([hits], [single.search(QUERIES[0], 100, **options)])


def test_finds_similar_documents_as_one_index(index, single):
    for each in (index, single):
        each.add(IDS, DOCUMENTS, metadata=METADATA)
    options = {"filter": "year > 2005", "group_by": "in a"}
    first = index.similar("d7", 3, **options)
    assert_same([first + index.similar("d7", 4, after=first[-1], **options)], [single.similar("d7", 7, **options)])
    with pytest.raises(mv_index.UnknownIdError):
        index.similar("missing")


def test_works_by_filter_as_one_index(index, single):
    def work(each):
        each.add(IDS, DOCUMENTS, metadata=METADATA)
        for call in (each.delete, lambda: each.update(metadata={}), lambda: each.update(IDS, {"_text": ""})):
            with pytest.raises(mv_index.InvalidInputError):
                call()
        return [
            each.update(filter="year BETWEEN ? AND 2030", params=[2010], metadata={"year": None, "old": True}),
            each.update(IDS[:3], [{"n": 0}, {"n": 1}, {"n": 2}]),
            each.delete(IDS[:15], filter="old = TRUE"),
            each.delete(filter="year > 2050"),
            (each.count(), each.count("old = TRUE"), each.ids("n >= 1")),
            each.items("year IS NULL", after="d1", limit=9),
        ]

    assert work(index) == work(single)


def test_a_long_batch_keeps_its_order(index):
    index.add(IDS[:8], np.eye(8))
    wanted = RNG.integers(0, 8, 2500)
    assert [hits[0].id for hits in index.search_batch(np.eye(8)[wanted], k=1)] == [IDS[at] for at in wanted]
    assert index.search_batch([]) == []


@pytest.mark.parametrize(
    ("vectors", "metadata", "message"),
    [
        (np.full((1, 8), np.nan), None, "d59.*NaN"),
        (np.zeros((2, 8)), None, "d59.*0 vectors"),
        (np.ones((2, 7)), None, "d59.*dimension 7"),
        (np.ones((2, 8)), {"when": object()}, "d59.*JSON"),
    ],
)
def test_a_bad_document_changes_no_shard(index, vectors, metadata, message):
    with pytest.raises(mv_index.InvalidInputError, match=message):
        index.add(IDS, [*DOCUMENTS[:-1], vectors], metadata=[*METADATA[:-1], metadata])
    assert len(index) == 0


def test_bad_searches_raise_as_on_one_index(index):
    with pytest.raises(mv_index.FilterError):
        index.search(QUERIES[0], filter="year >")
    with pytest.raises(mv_index.InvalidInputError, match="NaN"):
        index.search(np.full((1, 8), np.nan))
    with pytest.raises(mv_index.InputTypeError):
        index.search("a question")


def test_changes_last_and_shards_are_ordinary_indexes(index):
    index.add(IDS, DOCUMENTS, metadata=METADATA)
    assert index.delete(["d0", "d0", "d1", "d2", "missing"]) == 3
    index.maintain()
    index.compact()
    with ShardedIndex.open(index.path) as again:
        assert (len(again), "d1" in again, again.get("d3").metadata) == (57, False, METADATA[3])
    with pytest.raises(mv_index.InvalidInputError, match="closed"):
        len(again)
    held = [mv_index.Index.open(folder).ids() for folder in sorted(index.path.glob("shard-*"))]
    assert all(held)
    assert sorted(id for ids in held for id in ids) == sorted(IDS[3:])


def test_the_hash_never_changes(tmp_path):
    layout = Layout(tmp_path, 1000, 8, "dot")
    assert [layout.shard_of(id) for id in ("", "a", "é")] == [756, 928, 963]


def test_refuses_folders_that_it_cannot_use(index, tmp_path):
    with pytest.raises(mv_index.IndexExistsError):
        ShardedIndex.create(index.path, 8, shards=2)
    for arguments in ({"shards": 0}, {"shards": 2, "metric": "nearest"}, {"shards": 2, "timeout": 0}):
        with pytest.raises(mv_index.InvalidInputError):
            ShardedIndex.create(tmp_path, 8, **arguments)
    assert not any(tmp_path.iterdir())
    with pytest.raises(mv_index.IndexNotFoundError):
        ShardedIndex.open(tmp_path)
    fields = json.loads((index.path / "shards.json").read_text())
    for text, error in [
        ("{", mv_index.CorruptIndexError),
        (json.dumps(fields), mv_index.CorruptIndexError),  # without its shards
        (json.dumps({"format": 2}), mv_index.NewerFormatError),
    ]:
        (tmp_path / "shards.json").write_text(text)
        with pytest.raises(error, match=r"shards\.json"):
            ShardedIndex.open(tmp_path)


def test_the_local_ray_stays_on_loopback(index):
    nodes = ray.nodes()
    connect()
    assert [node["NodeID"] for node in ray.nodes()] == [nodes[0]["NodeID"]]
    hosts = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        try:
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())
            hosts |= {end.ip for socket in process.net_connections() for end in (socket.laddr, socket.raddr) if end}
        except psutil.NoSuchProcess:
            continue
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_joins_the_cluster_that_ray_address_names(index):
    index.add(IDS, DOCUMENTS)
    script = (
        "import sys, ray, mv_index.ray as mv; count = len(mv.ShardedIndex.open(sys.argv[1]));"
        "print('joined', ray.nodes()[0]['NodeID'], count)"
    )
    environment = {**os.environ, "RAY_ADDRESS": ray.get_runtime_context().gcs_address}
    printed = subprocess.check_output([sys.executable, "-c", script, index.path], env=environment, text=True)
    assert f"joined {ray.nodes()[0]['NodeID']} 60" in printed


def test_keywords_score_as_in_one_index(index, single):
    texts = [f"E{at} " + "pump " * (at % 4) + "valve " * (at // 20) if at % 9 else None for at in range(60)]
    for each in (index, single):
        each.add(IDS, DOCUMENTS, metadata=METADATA, texts=texts, pool_factor=2)
    words = ["pumps valve", "E7", "missing"]
    assert index.search_batch(None, keywords=words) == single.search_batch(None, keywords=words)
    options = {"keywords": "pumps valve", "k": 3, "group_by": "in a"}
    last = index.search(None, **options)[-1]
    assert index.search(None, after=last, **options) == single.search(None, after=last, **options) != []

    # Each shard measures the vectors' spread on its own documents, and all use the mean.
    found = index.search(QUERIES[0], 60, keywords="pump")
    plain = {hit.id: hit.score for hit in index.search(QUERIES[0], 60)}
    bm25 = {hit.id: hit.score for hit in single.search(None, 60, keywords="pump")}
    factors = [(hit.score - plain[hit.id]) / bm25[hit.id] for hit in found if hit.id in bm25]
    assert factors == pytest.approx([factors[0]] * len(bm25), rel=1e-3) and factors[0] > 0
    assert [hits[0].id for hits in index.search_batch(QUERIES[:2], keywords=["E7", "E8"])] == ["d7", "d8"]

    assert index.similarity_map(QUERIES[0], "d3") == pytest.approx(single.similarity_map(QUERIES[0], "d3"))
    with pytest.raises(mv_index.UnknownIdError):
        index.similarity_map(QUERIES[0], "missing")
    with pytest.raises(mv_index.InvalidInputError, match="weight"):
        index.search(QUERIES[0], keywords="pump", keyword_weight=-1)
