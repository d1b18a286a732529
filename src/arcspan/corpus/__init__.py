"""Parsing files and folders on many cores or machines."""

import logging
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Unpack

from arcspan.corpus import folders
from arcspan.corpus.coordinator import Coordinator, CorpusReport
from arcspan.corpus.pieces import Input
from arcspan.corpus.work import Job
from arcspan.errors import InputError, OptionError
from arcspan.files import (
    BYTE_ORDER_MARK,
    STANDARD_STREAM,
    FilePath,
    check_encoding,
    format_suffix,
    read_chunks,
    refuse_overwriting,
    source_name,
)
from arcspan.formats import PARSE_OUTPUT_FORMATS, check_format, format_of, tree_format_of
from arcspan.parser import INPUT_FORMATS, Options, Parser, load
from arcspan.stages.reparsing import kept_columns

__all__ = ["CorpusReport", "parse_files"]

_CHUNK = re.compile(r".{1,65536}\n?", re.DOTALL)  # As from a file, CRLF is never cut.
_PICTURES = (".svg", ".html", ".htm", ".tex", ".png", ".pdf")
_log = logging.getLogger("arcspan")


def parse_files(
    inputs: FilePath | Iterable[FilePath] = (),
    output: FilePath = STANDARD_STREAM,
    *,
    text: str | None = None,
    model: Parser | FilePath | None = None,
    format: str | None = None,
    to: str | None = None,
    offsets: bool = False,
    encoding: str = "utf-8",
    cluster: str | None = None,
    on_fault: Callable[[InputError], object] = _log.error,
    **options: Unpack[Options],
) -> CorpusReport:
    """What `arcspan parse` does, with files and folders or with `text`. Here `jobs` are processes.

    A file with a fault goes to `on_fault`, and the others are done. If all have one, the last fault is raised.
    """
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if bool(given) == (text is not None):
        raise OptionError("give files or a text, not both" if given else "there are no files to parse")
    to_folder = folders.names_a_folder(output, given)
    if not to and not to_folder and format_suffix(output) in _PICTURES:
        raise OptionError("parse writes no pictures; pipe its output to `arcspan draw -o` with that file")
    to = to or ("conllu" if to_folder else tree_format_of(output))
    check_format(to, PARSE_OUTPUT_FORMATS)
    check_format(format or "text", INPUT_FORMATS)
    check_encoding(encoding)
    if options.get("brackets"):
        raise OptionError("brackets belong to one input; call the parser itself")
    if to_folder and (text is not None or options.get("least_sure")):
        raise OptionError(f"{'the least sure sentences go' if given else 'a text goes'} to a file, not a folder")
    found = folders.find_files(given)
    targets = folders.output_paths(found, output, to) if to_folder else []
    models = [model] if isinstance(model, str | os.PathLike) else []
    refuse_overwriting(targets or output, [*(one.path for one in found), *models])
    folders.refuse_writing_among(targets or [output], given)

    parser = model if isinstance(model, Parser) else load(model)
    if to == "ptb":
        options |= {"constituents": True, "dependencies": False}
        if options.get("confidence"):
            _log.warning("brackets have no place for probabilities; use --constituents with --to conllu or jsonl")
    if not isinstance(keep := options.get("keep") or "", str):
        options["keep"] = ",".join(sorted(keep))
    parser.stream([], **options)  # It checks the options.
    jobs = options.pop("jobs", None) or 1
    if text is None:
        prefixed = len(found) > 1 and not to_folder
        sources = [_input(one, format, encoding, f"{n}-" * prefixed) for n, one in enumerate(found, 1)]
    else:
        parser.split(text)  # It checks the characters.
        chunks = (chunk[0] for chunk in _CHUNK.finditer(text.removeprefix(BYTE_ORDER_MARK)))
        sources = [Input(lambda: chunks, format or "text", None, "text")]
    if given == [STANDARD_STREAM] and not cluster and sys.stdin and sys.stdin.isatty():
        sources[0].is_typed, jobs = True, 1
    run = Coordinator(Job(parser, options, to, offsets), sources, jobs, cluster, on_fault)
    if to_folder:
        settings = {**options, "keep": sorted(kept_columns(options.get("keep") or ""))}
        described = repr((run.job.version, to, offsets, encoding, sorted(settings.items())))
        run.to_folder(found, targets, folders.Record(output, described.encode() + pickle.dumps(parser)))
    else:
        run.to_file(output)
    return run.report


def _input(found: folders.Found, format: str | None, encoding: str, id_prefix: str) -> Input:
    def chunks() -> Iterator[str]:
        if found.failure:
            raise found.failure
        return read_chunks(found.path, encoding)

    source = source_name(found.path)
    name = "stdin" if found.path == STANDARD_STREAM else source
    return Input(chunks, format or format_of(found.path), source, name, id_prefix)
