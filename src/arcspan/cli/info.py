"""`arcspan info`."""

import json
import textwrap
import zipfile
from typing import Any

import click

from arcspan.cli import options
from arcspan.files import format_suffix
from arcspan.formats import read_sentences
from arcspan.metrics.summary import summarise


@click.command("info")
@click.argument("path", required=False, metavar="[MODEL|TREEBANK]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.encoding
def command(path: str | None, as_json: bool, encoding: str) -> None:
    """Describe a model, or count what is in a treebank.

    With no file, describe the bundled model.

    \b
    Example:
      arcspan info train.conllu
    """
    facts: dict[str, Any]
    if path is None or format_suffix(path) == ".arcspan" or zipfile.is_zipfile(path):
        from arcspan.model_file import BUNDLED, ModelFile

        model = ModelFile.read(path or BUNDLED)
        facts = {"model": model.source, "format version": model.format_version, **model.about}
    else:
        facts = summarise(read_sentences(path, None, encoding))
    if as_json:
        click.echo(json.dumps(facts))
        return
    width = max(map(len, facts)) + 2
    for name, value in facts.items():
        if isinstance(value, dict):
            value = textwrap.fill(" ".join(f"{key}={item}" for key, item in value.items()), 100 - width)
        lines = map(str, value) if isinstance(value, list) else str(value).splitlines()
        click.echo(name.ljust(width) + f"\n{'':{width}}".join(lines))
