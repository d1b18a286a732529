import http.client
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import arcspan

BRACKETS = """\
(S (NP (NNP Carol)) (VP (VP (VBZ eats) (NP (NNS chips))) (PP (IN with) (NP (DT a) (NN fork)))) (. .))
(S (NP (NNP Carol)) (VP (VBZ eats) (NP (NP (NNS chips)) (PP (IN with) (NP (DT a) (NN fork))))) (. .))
"""


class Server:
    """A client of one `arcspan serve`."""

    def __init__(self, process):
        self.process = process
        self.port = next(int(found[1]) for line in process.stderr if (found := re.search(r"127.0.0.1:(\d+)", line)))
        self.url = f"http://127.0.0.1:{self.port}"

    def send(self, path, body=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        connection.request("GET" if body is None else "POST", path, body, dict(headers))
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        reply.json = json.loads(reply.text) if reply.getheader("content-type") == "application/json" else None
        connection.close()
        return reply

    def post(self, path, **fields):
        return self.send(path, json.dumps(fields), {"Content-Type": "application/json"})


@contextmanager
def serving(*options):
    pytest.importorskip("fastapi")
    command = [sys.executable, "-m", "arcspan", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            started = Server(process)
            log = ThreadPoolExecutor(1).submit(process.stderr.read)  # It ends only when the workers have too.
            yield started
        finally:
            process.terminate()
        assert "Traceback" not in log.result(timeout=60), log.result()


@pytest.fixture(scope="session")
def server():
    """The bundled model, with the default settings."""
    with serving() as started:
        yield started


@pytest.fixture(scope="session")
def small_server(tmp_path_factory):
    """A model that gives only constituents, with tight limits."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "train.ptb").write_text(BRACKETS * 5)
    arcspan.train([folder / "train.ptb"], dev=folder / "train.ptb", output=folder / "tiny.arcspan", recipe="pcfg")
    limits = "--max-bytes", 50_000, "--grammar-seconds", 0.001
    guests = "--allow-host", "parser.test", "--allow-origin", "https://friend.test/"
    with serving("-m", folder / "tiny.arcspan", *limits, *guests) as started:
        yield started
