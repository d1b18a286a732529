"""Folders of inputs and of outputs, and the record of which outputs are finished."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from arcspan.errors import InputError, OptionError, OutputError
from arcspan.files import STANDARD_STREAM, FilePath, describe, ends_in_slash, format_suffix, source_name

RECORD = ".arcspan-finished"
_SUFFIXES = {"drawing": ".txt"}


class Found(NamedTuple):
    path: FilePath
    place: Path  # Where its output goes in a folder.
    failure: InputError | None = None


def is_folder(path: FilePath) -> bool:
    return path != STANDARD_STREAM and os.path.isdir(path)  # noqa: PTH112 - Path("") would be the current folder.


def find_files(paths: Sequence[FilePath]) -> list[Found]:
    """A folder stands for all the files below it that are not hidden, in the order of their paths."""
    found = []
    for path in paths:
        if is_folder(path):
            top = Path(Path(os.path.abspath(path)).name if len(paths) > 1 else "")  # noqa: PTH100
            found += sorted(_files_below(Path(path), top), key=lambda one: one.place.parts)
        else:
            found.append(Found(path, Path(Path(path).name)))
    return found


def _files_below(folder: Path, top: Path) -> list[Found]:
    found = []

    def fail(path: FilePath, cause: str) -> None:
        found.append(Found(path, top / Path(path).relative_to(folder), InputError(cause, source_name(path))))

    seen = set()
    walk = os.walk(folder, onerror=lambda e: fail(e.filename, f"cannot be read: {describe(e)}"), followlinks=True)
    for parent, folders, names in walk:
        seen.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(parent, name).resolve() not in seen)
        paths = (Path(parent, name) for name in names if name[0] != ".")
        found += [Found(path, top / path.relative_to(folder)) for path in paths]
    if not found:
        fail(folder, "the folder holds no files")
    return found


def names_a_folder(output: FilePath, inputs: Sequence[FilePath]) -> bool:
    if ends_in_slash(output):
        return True
    if output == STANDARD_STREAM or os.path.lexists(output):
        return is_folder(output)
    return any(map(is_folder, inputs)) and not Path(output).suffix


def output_paths(found: Sequence[Found], folder: FilePath, format: str) -> list[Path]:
    """`a/b.txt.gz` gives `a/b.conllu`."""
    sources: dict[Path, FilePath] = {}
    paths = []
    for path, place, failure in found:
        if path == STANDARD_STREAM:
            raise OptionError("standard input has no name to give its output; write to a file, not a folder")
        name, suffix = place.name, format_suffix(place)
        if Path(name).suffix.lower() != suffix:  # It is compressed.
            name = Path(name).stem
        if suffix[1:2].isalpha():  # In chapter.1, the number is part of the name.
            name = Path(name).stem
        paths.append(target := Path(folder, place.parent, name + _SUFFIXES.get(format, f".{format}")))
        if not failure and sources.setdefault(target, path) is not path:
            raise OptionError(f"{source_name(sources[target])} and {source_name(path)} would both go to {target}")
    return paths


def refuse_writing_among(outputs: Sequence[FilePath], inputs: Sequence[FilePath]) -> None:
    """A later run would take a file in an input folder for an input."""
    folders = {Path(path).resolve(): path for path in inputs if is_folder(path)}
    for output in outputs if folders else ():
        for parent in folders.keys() & Path(output).resolve().parents if output != STANDARD_STREAM else ():
            raise OptionError(f"{source_name(output)} is in the input folder {folders[parent]}; write outside it")


class Record:
    """Each output in a folder and, once it is finished, a digest of all that it was made from. The last line counts."""

    def __init__(self, folder: FilePath, settings: bytes) -> None:
        self._path, self._settings = Path(folder, RECORD), hashlib.sha256(settings)
        self._digests: dict[str, str | None] = {}
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # A crash may have cut a line short.
                    name, self._digests[name] = json.loads(line)

    def refuse_others_files(self, outputs: Sequence[Path]) -> None:
        """The user did not name the outputs, and a.conllu beside a.txt may well be corrected by hand."""
        for output in outputs:
            if self._name(output) not in self._digests and os.path.lexists(output):
                cause = "exists, and no run into this folder wrote it; move it, or write to another folder"
                raise OptionError(f"{source_name(output)} {cause}")

    def digest(self, path: FilePath, format: str) -> str | None:
        """None for what cannot be read twice, or at all."""
        digest = self._settings.copy()
        digest.update(json.dumps([source_name(path), format]).encode())
        with suppress(OSError):
            if Path(path).is_file():
                with Path(path).open("rb") as file:
                    return hashlib.file_digest(file, lambda: digest).hexdigest()
        return None

    def is_finished(self, output: Path, digest: str | None) -> bool:
        return digest is not None and self._digests.get(self._name(output)) == digest and output.is_file()

    def start(self, output: Path) -> None:
        with _writing(output.parent):
            output.parent.mkdir(parents=True, exist_ok=True)
        self.finish(output, None)

    def finish(self, output: Path, digest: str | None) -> None:
        if self._digests.get(name := self._name(output), "") != digest:
            self._digests[name] = digest
            with _writing(self._path), self._path.open("a") as file:
                file.write(f"\n{json.dumps([name, digest])}")

    def _name(self, output: Path) -> str:
        return output.relative_to(self._path.parent).as_posix()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{source_name(path)}: cannot be written: {describe(error)}") from None
