import pytest

from arcspan.corpus import pieces


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "TASK_CHARACTERS", 300)
    monkeypatch.setattr(pieces, "_PATIENCE", 4500)
