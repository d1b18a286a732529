import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import psutil
import pytest
from corpus_samples import prose

import arcspan
from arcspan.corpus import parse_files, workers


@pytest.fixture
def run(parser, tmp_path, small_pieces, caplog):
    """All that a run gives, over inputs with a warning and a fault."""
    (tmp_path / "a.txt").write_text(prose(400, [" ", " ", "\n\n"]))
    (tmp_path / "b.ptb").write_text("(S (X We) (X sang))\n" * 300 + f"(S {'(X la)' * 2001})\n)\n" + "(X a)\n" * 3000)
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
    monkeypatch.delattr(workers, "ProcessPoolExecutor")
    assert parse_files(text=prose(50), output=tmp_path / "out", model=parser, jobs=8).words > 400


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_parser_can_be_sent_to_workers(parser, method):
    texts = [f"We saw {number} owls." for number in range(8)]
    serial = list(map(parser, texts))
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(parser, texts).get(120) == serial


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


@pytest.mark.parametrize(
    ("victim", "number", "status", "message"),
    [
        ("all", signal.SIGINT, 1, "Aborted"),
        ("coordinator", signal.SIGTERM, 143, ""),
        ("coordinator", signal.SIGKILL, -9, ""),
        ("worker", signal.SIGKILL, 1, "a worker died"),
    ],
)
def test_a_stopped_run_leaves_the_old_output_and_no_process(tmp_path, victim, number, status, message):
    (tmp_path / "in.txt").write_text(prose(50_000, ["\n\n"]))
    (tmp_path / "out").write_text("old")
    code = "from arcspan import cli; from arcspan.corpus import pieces; pieces.TASK_CHARACTERS = 5000; cli.main()"
    arguments = [sys.executable, "-c", code, "parse", "in.txt", "-o", "out", "--jobs", "2"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        wait_for(lambda: any(part.stat().st_size for part in tmp_path.glob(".arcspan-*")))
        children = psutil.Process(process.pid).children()
        os.kill({"all": -process.pid, "coordinator": process.pid, "worker": children[-1].pid}[victim], number)
        errors = process.stderr.read()
    assert (process.returncode, message in errors, "Traceback" in errors) == (status, True, False)
    wait_for(lambda: all(map(has_ended, children)))
    assert (tmp_path / "out").read_text() == "old"
    assert status == -9 or {path.name for path in tmp_path.iterdir()} == {"in.txt", "out"}


@pytest.fixture
def client(tmp_path):
    """Of a scheduler with two worker processes, all on the loopback address."""
    from distributed import Client, LocalCluster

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
    def tasks_done():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    def kill():
        wait_for(lambda: tasks_done()[address] > before[address] + 1)
        os.kill(victim, signal.SIGKILL)

    expected = run()
    assert run(cluster=client.scheduler.address) == expected
    before = tasks_done()
    assert min(before.values()) > 0
    address, victim = max(client.run(os.getpid).items(), key=lambda worker: before[worker[0]])
    (killer := threading.Thread(target=kill)).start()
    assert run(cluster=client.scheduler.address) == expected
    assert not killer.is_alive() and address not in client.nthreads()


def test_a_scheduler_that_does_not_answer(parser, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(arcspan.ArcspanError, match="no Dask scheduler answers"):
            parse_files(
                text="Go.", output=tmp_path / "out", model=parser, cluster=f"127.0.0.1:{closed.getsockname()[1]}"
            )
    assert not list(tmp_path.iterdir())
