import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import arcspan
from arcspan.neural.graph import OnnxGraph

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


@pytest.mark.parametrize("graph", ["grand_sibling", "grandparent_roles", "arc"])
def test_a_missing_graph_is_named_at_loading(tmp_path, graph):
    name = "format1-paper" if graph == "arc" else "format2-fast"
    with pytest.raises(arcspan.ModelError, match=f"'{graph}' is missing"):
        arcspan.load(changed(tmp_path, name, f"{graph}.onnx", lambda _: None))


@pytest.mark.parametrize(
    ("stage", "key"), [("lemmatizer", "edits"), ("labeller", "labels"), ("constituents", "labels")]
)
def test_a_list_that_does_not_fit_its_network_is_refused(tmp_path, stage, key):
    def shortened(data):
        manifest = json.loads(data)
        manifest["stages"]["annotator"][stage][key].pop()
        return json.dumps(manifest)

    with pytest.raises(arcspan.ModelError, match="do not fit"):
        arcspan.load(changed(tmp_path, "format2-fast", "manifest.json", shortened))("Zebs go.", constituents=True)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e38])
def test_scores_that_are_not_finite_are_refused(monkeypatch, value):
    run = OnnxGraph.__call__
    monkeypatch.setattr(OnnxGraph, "__call__", lambda *given: [np.full_like(one, value) for one in run(*given)])
    with pytest.raises(arcspan.ModelError, match="do not fit"):
        arcspan.load(SAVED / "format2-fast.arcspan")("Go.")


def test_a_word_piece_that_no_array_could_hold_is_refused(tmp_path):
    def enlarged(data):
        return data.replace(b'"padding":', b'"padding":' + b"9" * 30)

    with pytest.raises(arcspan.ModelError, match="padding"):
        arcspan.load(changed(tmp_path, "format2-accurate", "manifest.json", enlarged))
