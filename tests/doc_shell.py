"""Runs the manual's command lines in the current folder, with arcspan's own in this process."""

import gc
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from glob import glob
from importlib import import_module
from pathlib import Path

import click
from click.testing import CliRunner

from arcspan.cli import main

ROOT = Path(__file__).parents[1]
DOCUMENTED_SERVER, DOCUMENTED_SCHEDULER = "localhost:8000", "tcp://127.0.0.1:8786"

# The lines that are checked and not run: they install things, need real data, or listen on fixed ports.
NOT_RUN = ("pip ", "make ", "sudo apt-get ", "python benchmarks/", "dask ", "export ")


def check(line):
    """Every extra, target, script, subcommand and option that the line names must exist."""
    program, *words = (word.strip("[]") for word in shlex.split(line, comments=True) if word != "&")
    options = [word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)]
    if program == "arcspan":
        command, context = main, click.Context(main)
        while isinstance(command, click.Group) and words and words[0] not in options:
            command = command.get_command(context, words.pop(0))
            assert command, line
        known = {"--help", *(name for option in command.params for name in option.opts + option.secondary_opts)}
        assert set(options) <= known, line
    elif program == "pip":
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert {name for names in re.findall(r"\.\[(.*?)]", line) for name in names.split(",")} <= set(extras), line
        assert all((ROOT / name).is_file() for name in re.findall(r"-r (\S+)", line)), line
    elif program == "make":
        assert re.search(rf"^{words[0]}:", (ROOT / "Makefile").read_text(), re.M), line
    elif program == "python":
        source = (ROOT / words[0]).read_text("utf-8")
        assert all(re.search(f'"(--)?{option.lstrip("-")}"', source) for option in options), line
    elif program == "dask":
        import_module(f"distributed.cli.dask_{words[0]}").main.make_context(words[0], words[1:])


class Shell(ExitStack):
    """A server or a cluster that a line needs is the test's own, on a free port, and lasts until the shell closes."""

    server = None

    def run(self, line):
        """The line's standard output. It must succeed."""
        output = b""
        for stage in line.split(" | ") if re.search(r"(^| \| )arcspan ", line) else [line]:
            program, *words = shlex.split(stage, comments=True)
            if program == "curl":
                assert self.server and DOCUMENTED_SERVER in stage, line
                stage = stage.replace(DOCUMENTED_SERVER, f"--fail-with-body --noproxy '*' {self.server}")
            if program != "arcspan":
                done = subprocess.run(stage, shell=True, input=output, capture_output=True)
                assert done.returncode == 0, (line, done.stdout, done.stderr)
                output = done.stdout
            elif words[0] == "serve" and "--help" not in words:
                self._serve(words)
            else:
                output = self._arcspan(words, output)
        return output.decode()

    def _arcspan(self, words, stdin):
        arguments = [name for word in words for name in ("*" in word and sorted(glob(word))) or [word]]  # noqa: PTH207
        if "--cluster" in arguments:
            assert DOCUMENTED_SCHEDULER in arguments
            arguments[arguments.index(DOCUMENTED_SCHEDULER)] = self._cluster()
        try:
            result = CliRunner().invoke(main, arguments, stdin, catch_exceptions=False)
        finally:  # Commands set the collector up for a process of their own.
            gc.enable()
            gc.unfreeze()
        assert result.exit_code == 0, (words, result.output)
        return result.stdout_bytes

    def _serve(self, words):
        command = [sys.executable, "-m", "arcspan", *words, "--port", "0"]
        process = self.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.callback(process.terminate)
        self.server = next((found[0] for line in process.stderr if (found := re.search(r"127.0.0.1:\d+", line))), None)
        assert self.server, words

    def _cluster(self):
        from distributed import LocalCluster

        scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        workers = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
        cluster = LocalCluster(host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler, **workers)
        return self.enter_context(cluster).scheduler_address
