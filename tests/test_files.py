import gzip
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcspan
from arcspan.files import format_suffix, open_output, read_chunks, refuse_overwriting, split_lines


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".bz2"])
def test_compressed_files_round_trip(suffix, tmp_path):
    path = tmp_path / f"text.txt{suffix}"
    with open_output(path) as stream:
        stream.write("\ufeffé\r\n".encode() * 2)
    assert "".join(read_chunks(path)) == "é\r\n\ufeffé\r\n"
    assert path.read_bytes().endswith(b"\r\n") == (not suffix)


@given(st.lists(st.text("a\n\u2028\x0c", max_size=4)))
def test_lines_do_not_depend_on_chunks(chunks):
    lines = list(split_lines(chunks))
    assert "".join(lines) == "".join(chunks)
    assert lines == list(split_lines(["".join(chunks)]))
    assert all("\n" not in line[:-1] for line in lines)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"fine\r\n" * 30_000 + b"caf\xe9\n", "line 30001: byte 0xe9 is not utf-8"),
        (b"fine\n\xc3", "line 2: byte 0xc3"),
        ("text".encode("utf-16"), "line 1: .*--encoding"),
        ("text".encode("utf-16-le"), "line 1: a NUL byte"),
        (gzip.compress(b"text" * 100)[:-9], "cannot be read"),
        (gzip.compress(b"text" * 100)[:10] + b"\xff" * 50, "cannot be read"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 50, "cannot be read"),
    ],
    ids=["late", "cut character", "utf-16", "utf-16 unmarked", "cut gzip", "damaged gzip", "damaged zstd"],
)
def test_undecodable_bytes_are_placed(data, message, tmp_path):
    (tmp_path / "bad").write_bytes(data)
    with pytest.raises(arcspan.InputError, match=f"bad.* {message}"):
        list(read_chunks(tmp_path / "bad"))


@pytest.mark.parametrize("is_unnamed", [True, False])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, is_unnamed):
    if not is_unnamed:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path = tmp_path / "out"
    with open_output(path) as stream:
        stream.write(b"old")
    with pytest.raises(KeyboardInterrupt), open_output(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out"])  # noqa: PTH208


def test_a_format_shows_through_compression():
    assert {format_suffix(f"a.conllu{suffix}") for suffix in ("", ".gz", ".xz", ".bz2", ".zst")} == {".conllu"}


def test_a_name_that_ends_in_a_slash_is_no_file(tmp_path):
    with pytest.raises(arcspan.ArcspanError, match="names a folder"), open_output(f"{tmp_path}/new/"):
        pass
    assert not list(tmp_path.iterdir())


def test_redirected_input_is_not_overwritten_and_is_read_once(tmp_path, monkeypatch):
    (path := tmp_path / "in").write_text("Keep me.")
    with path.open() as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        with pytest.raises(arcspan.OptionError, match="in is an input too"):
            refuse_overwriting(path, ["-"])
        assert list(read_chunks("-")) == ["Keep me."]
        with pytest.raises(arcspan.InputError, match="standard input: cannot be read"):
            list(read_chunks("-"))


def test_a_closed_standard_output(monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    with pytest.raises(arcspan.ArcspanError, match="it is closed"), open_output("-"):
        pass


def test_replacing_keeps_a_link_and_private_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with open_output(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
