"""What is shipped, and how it behaves in a stranger's environment."""

import math
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from hatchling.build import build_sdist, build_wheel

ROOT = Path(__file__).parents[1]


def package_files():
    files = (path for path in (ROOT / "src/arcspan").rglob("*") if path.is_file())
    kept = (path for path in files if "__pycache__" not in path.parts and path.suffix != ".checkpoint")
    return {path.relative_to(ROOT / "src").as_posix() for path in kept}


def test_the_wheel_made_from_the_sdist_holds_every_file_of_the_package_and_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with tarfile.open(tmp_path / build_sdist(tmp_path)) as sdist:
        sdist.extractall(tmp_path / "source", filter="data")
    (source,) = (tmp_path / "source").iterdir()
    folders = {path.name for path in source.iterdir() if path.is_dir()}
    assert folders == {"src", "tests", "docs", "examples", "benchmarks"}

    monkeypatch.chdir(source)
    with zipfile.ZipFile(tmp_path / build_wheel(tmp_path)) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert shipped == package_files() >= {"arcspan/py.typed", "arcspan/models/en.arcspan"}
    assert {Path(name).suffix for name in shipped} <= {
        *(".py", ".typed", ".arcspan", ".md", ".toml", ".txt", ".html", ".css", ".js")
    }


def run(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "NUMBA_"))}
    return subprocess.run(
        [sys.executable, *arguments], env=inherited | variables, capture_output=True, text=True, check=True
    )


def test_onnx_runtime_is_told_to_send_no_telemetry_before_it_loads():
    code = "import os, sys, arcspan; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert run("-c", code).stdout == "1 False\n"


def test_it_parses_where_compiled_code_cannot_be_kept():
    """numba may use only the folder in NUMBA_CACHE_DIR, and there is none."""
    text = "Alice called Bob" + " from Cardiff" * 30  # A short sentence would need no compiling.
    command = "-m", "arcspan", "grammar", "parse", ROOT / "examples/alice.cfg", "--show", "count", "--text", text
    done = run(*command, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator")
    assert done.stdout == f"{math.comb(62, 31) // 32}\n" and "set NUMBA_CACHE_DIR" in done.stderr
