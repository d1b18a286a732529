"""A sentence's tree as the comment `# constituency = (ROOT ...)`. The comment keeps its place; the tree decides."""

from arcspan.errors import InputError
from arcspan.syntax.transforms import spelled, words_and_tags
from arcspan.syntax.tree import Tree, as_read_back

KEY = "constituency"


def fits(tree: Tree, forms: list[str]) -> bool:
    words = words_and_tags(tree)[0]
    return words == forms or [*map(_plain, words)] == [*map(_plain, forms)]


def _plain(word: str) -> str:
    return spelled(as_read_back(word))


def _value(comment: str) -> str | None:
    name, equals, value = comment[1:].partition("=")
    return value.strip() if equals and name.strip() == KEY else None


def tree_in(comments: list[str], forms: list[str]) -> Tree | None:
    """The first tree in the comments that fits the words. Any other such comment is only a comment."""
    for comment in comments:
        if KEY in comment and (text := _value(comment)):
            try:
                tree = Tree.from_text(text)
            except InputError:
                continue
            if fits(tree, forms):
                return tree
    return None


def updated(comments: list[str], forms: list[str], tree: Tree | None, adds: bool = True) -> list[str]:
    """The comments with one for `tree`, in the place of any that they had; or, with no tree, with none."""
    places = [place for place, comment in enumerate(comments) if KEY in comment and _value(comment) is not None]
    if tree is None:
        stale = {place for place in places if tree_in([comments[place]], forms) is not None}
        return [comment for place, comment in enumerate(comments) if place not in stale]
    if not places:
        return [*comments, f"# {KEY} = {tree}"] if adds else comments
    line, old = f"# {KEY} = {tree}", comments[places[0]]
    if line != old and tree_in([old], forms) == tree:
        line = old
    dropped = set(places[1:])
    return [line if place == places[0] else kept for place, kept in enumerate(comments) if place not in dropped]
