import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

import arcspan

SAVED = Path(__file__).parent / "saved"


def changed(folder, name, member, change):
    with zipfile.ZipFile(SAVED / f"{name}.arcspan") as old, zipfile.ZipFile(folder / "bad.arcspan", "w") as new:
        for one in old.namelist():
            if (data := change(old.read(one)) if one == member else old.read(one)) is not None:
                new.writestr(one, data)
    return folder / "bad.arcspan"


def saved(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"}", b"(", 1),
        lambda _: saved(np.zeros(3, "i4,i4")),
        lambda _: saved(np.array(["a"])),
        lambda _: saved(np.int64(3)),
    ],
    ids=["open header", "records", "strings", "scalar"],
)
def test_an_array_that_is_not_of_numbers_is_named(tmp_path, change):
    with pytest.raises(arcspan.ModelError, match=r"damaged at cut_weights\.npy"):
        arcspan.load(changed(tmp_path, "format2-fast", "cut_weights.npy", change))
