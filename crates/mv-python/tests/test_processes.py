"""Threads, forks, signals, kills and memory. What could hang runs in a child process with a time limit."""

import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import axis

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import mv_index
index = mv_index.Index.open(sys.argv[1])
rng = np.random.default_rng(0)
"""


def command(index, script):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script), index.path]


def run(index, script, timeout=120):
    done = subprocess.run(command(index, script), capture_output=True, text=True, timeout=timeout)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_needs_only_numpy(create):
    script = """
        index.add("a", [[1] * 8])
        print(index.search([1] * 8)[0].id, *{"torch", "pylate", "langchain_core"} & set(sys.modules))
    """
    assert run(create(), script) == ["a"]


def test_fork(create):
    script = """
        vectors = rng.standard_normal((50, 3, 8))
        index.add(map(str, range(50)), vectors)
        before = index.search_batch(vectors)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(index.search_batch(vectors) != before)
        print(os.wait()[1])
    """
    assert run(create(), script) == ["0"]


def test_ctrl_c_stops_a_build_while_a_thread_ticks(create):
    index = create(64)
    script = """
        def batches():
            yield map(str, range(30_000)), rng.standard_normal((30_000, 16, 64), dtype=np.float32)
            threading.Thread(target=tick).start()
        def tick():
            for _ in range(50):
                time.sleep(0.005)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            index.add_batches(batches())
        except KeyboardInterrupt:
            print(len(index))
        index.add("a", np.ones(64))
    """
    assert run(index, script) == ["0"]
    assert index.ids() == ["a"]


@pytest.mark.parametrize("call", ["search(query, exact=True)", "search_batch([query], exact=True)"])
def test_ctrl_c_stops_a_long_search(create, call):
    index = create(64)
    index.add(map(str, range(60)), np.ones((60, 20_000, 64), np.float32))
    # To its end, this search would take over a minute.
    script = f"""
        query = rng.standard_normal((60_000, 64), dtype=np.float32)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            index.{call}
        except KeyboardInterrupt:
            print(len(index.search(query[:2])))
    """
    assert run(index, script, timeout=40) == ["10"]


def test_ctrl_c_stops_waiting_for_another_writer(create):
    index = create()
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            index.add("child", np.ones(8))
        except KeyboardInterrupt:
            print("stopped")
    """

    def batches():
        assert run(index, script) == ["stopped"]
        yield ["parent"], [axis(0)]

    index.add_batches(batches())
    assert index.ids() == ["parent"]


def test_a_write_inside_a_write_is_refused(create):
    script = """
        def batches():
            yield ["a"], np.ones((1, 8))
            mv_index.Index.open(index.path).delete("a")
        try:
            index.add_batches(batches())
        except mv_index.NestedWriteError:
            print(len(index))
    """
    assert run(create(), script) == ["0"]


def test_searches_see_whole_versions_and_no_write_is_lost(create):
    index = create()
    script = "for n in range(10): index.add([f'child{n}', f'child{n}b'], np.ones((2, 8)))"

    def search(writes):
        while not all(write.done() for write in writes):
            assert len(index.search(axis(0), 100)) % 2 == 0
            time.sleep(0.001)

    def write():
        for n in range(10):
            index.add([f"{n}", f"{n}b"], np.ones((2, 8)))
            index.compact()

    with ThreadPoolExecutor(6) as pool:
        writes = [pool.submit(run, index, script), pool.submit(write)]
        for task in writes + [pool.submit(search, writes) for _ in range(4)]:
            task.result()
    assert len(index) == 40


@pytest.mark.parametrize("delay", [0, 0.007, 0.03])
def test_a_killed_writer_loses_nothing_that_returned(create, delay):
    index = create()
    script = """
        for n in range(10_000):
            index.add([f"{n}", f"{n}b", "spare"], np.ones((3, 8)))
            print(n, flush=True)
            index.delete("spare")
            index.compact()
    """
    with subprocess.Popen(command(index, script), stdout=subprocess.PIPE, text=True) as child:
        first = child.stdout.readline()
        time.sleep(delay)
        child.kill()
        returned = (first + child.stdout.read()).split()
    index.check()
    assert returned and all(n in index for n in returned)
    assert len(set(index) - {"spare"}) in (2 * len(returned), 2 * len(returned) + 2)


@pytest.mark.slow
def test_a_gigabyte_streams_through_400_megabytes(create):
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
        words = rng.standard_normal((2000, 512), dtype=np.float32)
        def batch(n):
            rng = np.random.default_rng(n)
            return words[rng.integers(0, 2000, (64, 128))] + 0.3 * rng.random((64, 128, 512), dtype=np.float32)
        index.add_batches(([f"{n}-{at}" for at in range(64)], batch(n)) for n in range(64))
        print(len(index), sum(index.search(batch(n)[0, :16])[0].id == f"{n}-0" for n in range(0, 64, 4)))
    """
    assert run(create(512), script, timeout=1800) == ["4096", "16"]
