"""`arcspan convert`."""

import click

from arcspan.cli import options
from arcspan.files import STANDARD_STREAM, refuse_overwriting
from arcspan.formats import OUTPUT_FORMATS, READERS, read_sentences, write


@click.command("convert")
@click.argument("file", default=STANDARD_STREAM)
@click.option("--to", "output_format", type=click.Choice(OUTPUT_FORMATS), required=True)
@click.option(
    "--from",
    "input_format",
    type=click.Choice(list(READERS)),
    help="[default: jsonl for that suffix, else conllu]",
)
@options.output
@options.offsets
@options.encoding
def command(file: str, output_format: str, input_format: str | None, output: str, offsets: bool, encoding: str) -> None:
    """Write a treebank in another format. text has a blank line between paragraphs; tokens has the words.

    \b
    Example:
      arcspan convert dev.conllu --to text -o dev.txt
    """
    refuse_overwriting(output, [file])
    write(read_sentences(file, input_format, encoding), output, output_format, offsets)
