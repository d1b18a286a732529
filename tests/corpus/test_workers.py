import ctypes
import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from itertools import accumulate
from multiprocessing.connection import Connection
from pathlib import Path

import psutil
import pytest
from corpus_samples import prose

import arcspan
from arcspan import cli
from arcspan.corpus import parse_files, workers


@pytest.fixture
def run(parser, tmp_path, small_pieces, caplog):
    """All that a run gives, over inputs with a warning and a fault."""
    (tmp_path / "a.txt").write_text(prose(200, [" ", " ", "\n\n"]))
    (tmp_path / "b.ptb").write_text("(S (X We) (X sang))\n" * 150 + f"(S {'(X la)' * 2001})\n)\n" + "(X a)\n" * 1500)
    (tmp_path / "c.txt").write_text("Owls hoot.")

    def outcome(**options):
        caplog.clear()
        paths = [tmp_path / name for name in ("a.txt", "b.ptb", "missing", "c.txt")]
        report = parse_files(paths, tmp_path / "out", model=parser, offsets=True, **options)
        messages = [record.getMessage() for record in caplog.records if record.name == "arcspan"]
        return (tmp_path / "out").read_bytes(), repr(report), messages

    return outcome


@pytest.mark.parametrize("options", [{}, {"least_sure": 9, "k_best": 2, "to": "jsonl"}])
def test_any_number_of_jobs_gives_the_same(run, options):
    one = run(**options)
    assert len(one[2]) == 3
    assert run(jobs=3, **options) == one
    assert not multiprocessing.active_children()


def test_spawned_workers_give_the_same(run, monkeypatch):
    monkeypatch.setattr(multiprocessing, "get_context", lambda get=multiprocessing.get_context: get("spawn"))
    assert run(jobs=2) == run()


def test_a_small_input_starts_no_workers(parser, tmp_path, monkeypatch):
    monkeypatch.delattr(workers, "_processes")
    assert parse_files(text=prose(50), output=tmp_path / "out", model=parser, jobs=8).words > 400


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_parser_can_be_sent_to_workers(parser, method):
    texts = [f"We saw {number} owls." for number in range(8)]
    serial = list(map(parser, texts))
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(parser, texts).get(120) == serial


def test_a_parser_that_comes_again_is_loaded_once(parser):
    other = arcspan.load(Path(__file__).parents[1] / "saved/format1-fast.arcspan")
    first, again, different = (pickle.loads(pickle.dumps(one)) for one in (other, other, parser))
    assert first is again and first is not different
    assert (first("Bees hum."), different("Bees hum.")) == (other("Bees hum."), parser("Bees hum."))


def test_a_worker_that_dies_halfway_through_a_reply(run, monkeypatch):
    def send_half(connection, data, whole=Connection._send):
        if multiprocessing.parent_process() and len(data) > 4:
            whole(connection, data[: len(data) // 2])
            os._exit(1)
        whole(connection, data)

    monkeypatch.setattr(Connection, "_send", send_half)
    monkeypatch.setattr(multiprocessing, "get_context", lambda get=multiprocessing.get_context: get("fork"))
    with pytest.raises(arcspan.ArcspanError, match="a worker died"):
        run(jobs=2)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start(parser, tmp_path, small_pieces, monkeypatch):
    """Starts the command in a fork, which is quick, as the leader of a group. Its messages go to `log`."""

    def main(arguments, stdin):
        os.setpgrp()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = sys.__unraisablehook__
        with Path("log").open("w", buffering=1) as sys.stderr, Path("stdout").open("w") as sys.stdout:
            sys.stdin = stdin
            cli.main(arguments)

    def started(*arguments, stdin=None):
        process = multiprocessing.get_context("fork").Process(target=main, args=(["parse", *arguments], stdin))
        process.start()
        ending.callback(process.kill)
        return process

    parser("Compile first.")
    monkeypatch.setattr("arcspan.corpus.load", lambda _: parser)
    monkeypatch.chdir(tmp_path)
    with ExitStack() as ending:
        yield started


def has_written(process):
    """The draft of its output has no name, so it is found among the open files."""
    with suppress(OSError):
        return any(
            file.stat().st_nlink == 0 < file.stat().st_size for file in Path(f"/proc/{process.pid}/fd").iterdir()
        )


def ending_of(process):
    process.join(60)
    return process.exitcode, Path("log").read_text()


@pytest.mark.parametrize(
    ("victim", "number", "status", "message"),
    [
        ("all", signal.SIGINT, 130, ""),
        ("all", signal.SIGTERM, 143, ""),
        ("coordinator", signal.SIGTERM, 143, ""),
        ("coordinator", signal.SIGKILL, -9, ""),
        ("worker", signal.SIGKILL, 1, "Error: a worker died"),
    ],
)
def test_a_stopped_run_leaves_the_old_output_and_no_process(start, victim, number, status, message):
    Path("in.txt").write_text(prose(1000, ["\n\n"]) * 50)
    Path("out").write_text("old")
    process = start("in.txt", "-o", "out", "--jobs", "2")
    wait_for(lambda: has_written(process))
    children = psutil.Process(process.pid).children()
    os.kill({"all": -process.pid, "coordinator": process.pid, "worker": children[-1].pid}[victim], number)
    ended_with, log = ending_of(process)
    assert (ended_with, log.partition(",")[0]) == (status, message)
    wait_for(lambda: all(map(has_ended, children)))
    assert Path("out").read_text() == "old"
    assert not list(Path().glob(".arcspan-*"))


def disguised(number):
    """As when numba calls back into Python."""
    try:
        signal.raise_signal(number)
    except BaseException as error:
        raise SystemError("returned a result with an exception set") from error


def dropped(number):
    """As when LLVM does."""
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(number))()
    wait_for(lambda: False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("kernel", [disguised, dropped])
def test_a_signal_inside_compiled_code_ends_the_run_quietly(start, monkeypatch, kernel, number):
    monkeypatch.setattr(workers.Job, "__call__", lambda *_: kernel(number))
    assert ending_of(start("--text", "Go.", "-o", "out")) == (128 + number, "")
    assert {path.name for path in Path().iterdir()} == {"log", "stdout"}


@pytest.mark.parametrize(
    ("format", "parts"),
    [("text", ["\nBees hum.\nOwls hoot.\n\n", "\nGeese fly.\n \n"]), ("lines", ["Bees hum\n", "\nGeese fly\n"])],
)
def test_typed_input_is_answered_as_each_part_ends(start, parser, format, parts):
    def wait_for_answer(text):
        expected = parser(text, format=format).to_conllu(offsets=True).replace("id = text", "id = stdin")
        wait_for(lambda: Path("stdout").exists() and Path("stdout").read_text() == expected)

    keys, terminal = os.openpty()
    with os.fdopen(keys, "wb", buffering=0) as keyboard, os.fdopen(terminal) as stdin:
        process = start("--from", format, "--offsets", "--jobs", "2", stdin=stdin)
        for typed, part in zip(accumulate(parts), parts):
            keyboard.write(part.encode())
            wait_for_answer(typed)
        keyboard.write(b"Go\n\x04")
        assert ending_of(process) == (0, "")
    wait_for_answer("".join(parts) + "Go\n")


@pytest.fixture
def client(tmp_path, monkeypatch):
    """Of a scheduler with two worker processes, all on the loopback address."""
    from distributed import Client, LocalCluster

    for costly in ("WORKER__PROFILE", "ADMIN__SYSTEM_MONITOR__GIL"):
        monkeypatch.setenv(f"DASK_DISTRIBUTED__{costly}__ENABLED", "False")
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler)
    with cluster, Client(cluster, set_as_default=False) as client, ExitStack() as stack:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
        for _ in range(2):
            worker = stack.enter_context(subprocess.Popen([*command, "--local-directory", tmp_path]))
            stack.callback(worker.kill)
        client.wait_for_workers(2, timeout=120)
        yield client


def test_a_cluster_gives_the_same_also_when_a_worker_is_killed(run, client):
    def kill():
        """Once both have parsed something."""
        while min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) < 2:
            time.sleep(0.05)
        os.kill(victim, signal.SIGKILL)

    address, victim = client.run(os.getpid).popitem()
    (killer := threading.Thread(target=kill, daemon=True)).start()
    found = run(cluster=client.scheduler.address)
    assert not killer.is_alive() and address not in client.nthreads()
    assert found == run()


def test_a_scheduler_that_does_not_answer(parser, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(arcspan.ArcspanError, match="no Dask scheduler answers"):
            parse_files(
                text="Go.", output=tmp_path / "out", model=parser, cluster=f"127.0.0.1:{closed.getsockname()[1]}"
            )
    assert not list(tmp_path.iterdir())
