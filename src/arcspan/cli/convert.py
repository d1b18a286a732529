"""`arcspan convert`."""

import click

from arcspan.cli import options
from arcspan.files import STANDARD_STREAM, refuse_overwriting
from arcspan.formats import OUTPUT_FORMATS, READERS, read_sentences, write
from arcspan.syntax.conversion import with_dependencies
from arcspan.syntax.head_rules import load_head_rules
from arcspan.syntax.sentence import Sentence


@click.command("convert")
@click.argument("file", default=STANDARD_STREAM)
@click.option("--to", "output_format", type=click.Choice(OUTPUT_FORMATS), required=True)
@click.option(
    "--from",
    "input_format",
    type=click.Choice(list(READERS)),
    help="[default: by suffix, else conllu or ptb by the first row]",
)
@click.option(
    "--head-rules",
    metavar="collins|content|FILE",
    help="Take dependencies from the brackets by these.  [default: collins, for conllu from brackets alone]",
)
@options.output
@options.offsets
@options.encoding
def command(
    file: str,
    output_format: str,
    input_format: str | None,
    head_rules: str | None,
    output: str,
    offsets: bool,
    encoding: str,
) -> None:
    """Write a treebank in another format.

    text is a sentence a line, with a blank line between paragraphs. tokens is its words, parted by spaces.

    \b
    Examples:
      arcspan convert dev.conllu --to text -o dev.txt
      arcspan convert dev.ptb --to conllu --head-rules content
    """
    refuse_overwriting(output, [file, *filter(None, [head_rules])])
    rules = load_head_rules(head_rules or "collins")

    def converted(sentence: Sentence) -> Sentence:
        lacks_heads = output_format == "conllu" and sentence.tree is not None and set(sentence.heads) == {None}
        return with_dependencies(sentence, rules) if head_rules or lacks_heads else sentence

    write(map(converted, read_sentences(file, input_format, encoding)), output, output_format, offsets)
