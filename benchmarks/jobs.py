"""`arcspan parse --jobs N` against `--jobs 1` on one large file, and the coordinator's share of the work.

python benchmarks/jobs.py DATA [--words N] [--jobs N] [--one-paragraph] [--cluster]
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import harness

# The command, and then its CPU seconds after start-up, its workers', and its peak memory in kB.
MEASURED = """
import json, resource, sys, time
from arcspan import cli
from arcspan.corpus import coordinator

def blocks(self, results, original=coordinator.Coordinator._blocks):
    for block in original(self, results):
        started[:] = started or [time.process_time()]
        yield block

started, coordinator.Coordinator._blocks = [], blocks
cli.main(sys.argv[1:], standalone_mode=False)
own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(json.dumps([time.process_time() - started[0], workers.ru_utime + workers.ru_stime, own.ru_maxrss]))
"""


def run(source, *arguments):
    output = source.with_suffix(".conllu")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    started = time.perf_counter()
    command = [sys.executable, "-c", MEASURED, "parse", source, "-o", output, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment)
    seconds = time.perf_counter() - started
    with output.open("rb") as file:
        return seconds, hashlib.file_digest(file, "sha256").digest(), *json.loads(done.stdout)


def local_cluster(workers):
    """With the manual's settings."""
    os.environ.update(MALLOC_TRIM_THRESHOLD_="1000000000", MALLOC_MMAP_THRESHOLD_="32000000")
    for monitor in ("WORKER__PROFILE", "ADMIN__SYSTEM_MONITOR__GIL"):
        os.environ[f"DASK_DISTRIBUTED__{monitor}__ENABLED"] = "False"
    from distributed import LocalCluster

    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler
    )


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--words", type=int, default=2_000_000, help="between spaces")
    options.add_argument("--jobs", type=int, default=2)
    options.add_argument("--one-paragraph", action="store_true", help="leave out the blank lines")
    options.add_argument("--cluster", action="store_true", help="also use Dask workers on this machine")
    args = options.parse_args()
    paragraphs = harness.raw_paragraphs(args.data, args.words)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "in.txt")).write_text("Compile the kernels first.")
        run(source)
        source.write_text((" " if args.one_paragraph else "\n\n").join(paragraphs), encoding="utf-8")
        print(f"{sum(len(paragraph.split()) for paragraph in paragraphs):,} words between spaces")
        alone, expected, work, _, memory = run(source, "--jobs", "1")
        print(f"--jobs 1: {alone:.1f} s, {work:.1f} s of CPU, {memory / 1024:.0f} MB")
        for name in [f"--jobs {args.jobs}", *["--cluster"] * args.cluster]:
            with local_cluster(args.jobs) if name == "--cluster" else nullcontext() as cluster:
                arguments = [name, cluster.scheduler_address] if cluster else name.split()
                seconds, digest, own, workers, memory = run(source, *arguments)
            verdict = "the same" if digest == expected else "OTHER"
            print(
                f"{name}: {seconds:.1f} s, {alone / seconds:.2f}x, {verdict} bytes; "
                f"coordinator {own:.2f} s of CPU ({own / work:.1%} of one job's), {memory / 1024:.0f} MB"
                + ("" if cluster else f"; workers {workers:.1f} s of CPU")
            )


if __name__ == "__main__":
    main()
