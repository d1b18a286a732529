"""Reading and writing files: compression, encodings, standard streams and atomic replacement."""

import codecs
import io
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from xopen import xopen

from arcspan.errors import InputError, OptionError, OutputError

FilePath = str | os.PathLike[str]

STANDARD_STREAM = "-"
BYTE_ORDER_MARK = "\ufeff"
_COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_ENCODING_ADVICE = "name its encoding with --encoding, such as cp1252 or utf-16"
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_DESCRIPTORS = Path("/proc/self/fd")
_CHUNK_BYTES = 1 << 16


def source_name(path: FilePath) -> str:
    """What messages call this input."""
    return "standard input" if path == STANDARD_STREAM else os.fsencode(path).decode(errors="replace")


def format_suffix(path: FilePath) -> str:
    """The suffix that tells a file's format: `.conllu` for `dev.conllu.xz`."""
    name = Path(os.fspath(path).lower())
    return (Path(name.stem) if name.suffix in _COMPRESSION_SUFFIXES else name).suffix


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
        codecs.lookup(encoding)
    except (LookupError, ValueError):
        raise OptionError(f"unknown text encoding {encoding!r}") from None


def read_chunks(path: FilePath, encoding: str = "utf-8", advice: str = _ENCODING_ADVICE) -> Iterator[str]:
    """A file's text piece by piece, less any byte-order mark. Line ends are kept, and CRLF is never cut."""
    check_encoding(encoding)
    source = source_name(path)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=False)
    line, at_start = 1, True
    try:
        for data in _read_bytes(path):
            text = decoder.decode(data, final=not data)
            if at_start and text:
                text, at_start = text.removeprefix(BYTE_ORDER_MARK), False
            if "\0" in text:
                line += count_line_ends(text[: text.index("\0")])
                raise InputError(f"a NUL byte, so this is not {encoding} text; {advice}", source, line)
            line += count_line_ends(text)
            if text:
                yield text
    except UnicodeDecodeError as error:
        line += count_line_ends(error.object[: error.start].decode(encoding, "replace"))
        cause = f"byte 0x{error.object[error.start]:02x} is not {encoding}; {advice}"
        raise InputError(cause, source, line) from None
    except UnicodeError as error:
        raise InputError(f"cannot be read: {error}", source) from None


def _read_bytes(path: FilePath) -> Iterator[bytes]:
    """Decompressed, as they arrive. The last piece is empty."""
    try:
        with xopen(_binary(sys.stdin) if path == STANDARD_STREAM else path, "rb", threads=0) as raw:
            while data := cast(io.BufferedReader, raw).read1(_CHUNK_BYTES):
                yield data
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(f"cannot be read: {describe(error)}", source_name(path)) from None
    yield b""


def _binary(stream: TextIO | None) -> BinaryIO:
    if stream is None or stream.closed:
        raise OSError("it is closed")
    return stream.buffer


def count_line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def split_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Lines with their ends. Only LF, CRLF and CR end a line."""
    unfinished: list[str] = []
    for chunk in chunks:
        lines = io.StringIO(chunk, newline="").readlines()
        tail = [lines.pop()] if lines and lines[-1][-1] not in "\r\n" else []
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished = []
            yield from lines
        unfinished += tail
    if unfinished:
        yield "".join(unfinished)


def describe(error: Exception) -> str:
    """An error's cause, without Python's decoration."""
    return getattr(error, "strerror", None) or str(error)


def refuse_overwriting(output: FilePath | list[Path], inputs: Iterable[FilePath]) -> None:
    """Raise if `output`, or any of several, is one of `inputs`. A redirected standard stream counts as its file."""
    taken = {_identity(path, sys.stdin): path for path in inputs}
    for path in output if isinstance(output, list) else [output]:
        if (identity := _identity(path, sys.stdout)) and identity in taken:
            name = source_name(taken[identity] if path == STANDARD_STREAM else path)
            raise OptionError(f"{name} is an input too; write to another file")


def _identity(path: FilePath, stream: TextIO) -> tuple[int, int] | None:
    """None for all but a regular file."""
    with suppress(OSError):
        status = os.fstat(_binary(stream).fileno()) if path == STANDARD_STREAM else Path(path).stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def ends_in_slash(path: FilePath) -> bool:
    """Then it names a folder, which `Path` forgets."""
    return os.fspath(path).endswith(("/", os.sep))


@contextmanager
def open_output(path: FilePath) -> Iterator[BinaryIO]:
    """A binary stream, compressed as the suffix says. The file is replaced only if the block succeeds."""
    try:
        if path == STANDARD_STREAM:
            yield _binary(sys.stdout)
            sys.stdout.buffer.flush()
        elif ends_in_slash(path):
            raise OSError("this names a folder, not a file")
        elif os.fspath(path).startswith(_OPEN_STREAMS) or (Path(path).exists() and not Path(path).is_file()):
            with Path(path).open("ab") as stream:  # A device or a pipe cannot be replaced.
                yield stream
        else:
            suffix = Path(path).suffix.lower()
            compression = suffix[1:] if suffix in _COMPRESSION_SUFFIXES else None
            with _replacing(path) as draft, xopen(draft, "wb", threads=0, format=compression) as compressed:
                yield compressed
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else source_name(path)
        raise OutputError(f"{name}: cannot be written: {describe(error)}") from None


@contextmanager
def _replacing(path: FilePath) -> Iterator[Path]:
    """Where it can be, the draft has no name until it is complete, so that not even SIGKILL leaves it behind."""
    target = Path(os.path.realpath(path))
    named = target.with_name(f".arcspan-{os.urandom(6).hex()}.part")
    unnamed = _unnamed_file(target.parent)
    try:
        with named.open("xb") if unnamed is None else os.fdopen(unnamed, "wb") as file:
            draft = named if unnamed is None else _DESCRIPTORS / str(unnamed)
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            os.fsync(file.fileno())
            if unnamed is not None:
                os.link(draft, named, src_dir_fd=unnamed)  # Only with a descriptor does it follow the link.
        named.replace(target)
    finally:
        named.unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> int | None:
    """Linux has them, on most file systems."""
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
