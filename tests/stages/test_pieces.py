import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from arcspan import Sentence
from arcspan.stages.batch import Batch
from arcspan.stages.pieces import PieceReader, PieceSpec

PIECES = ["[PAD]", "[CLS]", "[SEP]", "a", "b", "##a", "##b"]


@given(st.lists(st.text("ab", min_size=1, max_size=12), min_size=1, max_size=30), st.integers(4, 12), st.booleans())
def test_each_word_gets_its_first_and_last_piece_whatever_the_windows(forms, window, few_calls):
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(PIECES)}, unk_token="[PAD]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    reader = PieceReader(PieceSpec(tokenizer.to_str(), [1], [2], 0, window), few_calls)

    def echo(pieces, mask):
        assert pieces.shape[1] <= window + 2 and np.array_equal(pieces > 0, mask)
        return [pieces.reshape(-1, 1)]

    batch = Batch([Sentence.from_forms(forms), Sentence.from_forms(forms[::-1])])
    firsts, lasts = ([PIECES[n] for n in side.ravel()[batch.positions]] for side in reader(batch, echo))
    assert firsts == [form[0] for form in batch.column("forms")]
    assert lasts == ["##" * (len(form) > 1) + form[-1] for form in batch.column("forms")]
