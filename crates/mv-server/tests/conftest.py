import os

import pytest
from serving import MODEL, Server

# No client here has any business outside loopback.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", NO_PROXY="*", no_proxy="*")


@pytest.fixture
def serve(tmp_path):
    """Starts servers on one folder, with these options and keys."""
    started = []

    def start(*options, **keys):
        started.append(Server(tmp_path / "indexes", tmp_path / f"log-{len(started)}", *options, **keys))
        return started[-1]

    yield start
    for server in started:
        server.kill()
        assert "panicked" not in server.log_path.read_text()


@pytest.fixture
def server(serve):
    """It offers a tiny model, which matches identical words."""
    return serve("--model", f"tiny={MODEL}")


@pytest.fixture
def plane(server):
    """The server, with an index `p` of three documents in the plane."""
    documents = [
        {"id": "east", "vectors": [[1, 0]], "metadata": {"year": 2020, "axis": "x"}},
        {"id": "north", "vectors": [[0, 1]], "metadata": {"year": 2024, "axis": "y"}},
        {"id": "both", "vectors": [[0.5, 0], [0, 0.75]], "metadata": {"year": 2022, "axis": "x"}},
    ]
    server.ok("PUT /indexes/p", dim=2)
    server.ok("POST /indexes/p/documents", documents=documents)
    return server
