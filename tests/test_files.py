import errno
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from relpos.files import check_output, replacing, writable_folder, write_json, writing


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def fail():
        with replacing(tmp_path / "a.json") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    content = {"words": ["[\n a", "b"], "rows": [[1, 2], [3, 4]]}
    write_json(tmp_path / "a.json", content)
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == [content]


def test_a_folder_that_denies_writing_is_refused_at_the_first_try(tmp_path, monkeypatch):
    tries = []

    def deny(path):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "touch", deny)
    with pytest.raises(OSError, match=r"cannot write in .*: Access is denied"):
        writable_folder(tmp_path)
    assert len(tries) == 1


def test_a_file_or_folder_in_the_way_is_named(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "a.png").mkdir()
    with pytest.raises(OSError, match="it is a file, not a folder"):
        writable_folder(tmp_path / "file")
    with pytest.raises(OSError, match=r"a\.png: a folder has that name"):
        check_output(tmp_path / "a.png")


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
@pytest.mark.parametrize("exists", [True, False])
def test_links_are_written_through(tmp_path, exists):
    (tmp_path / "folder link").symlink_to("real")
    (tmp_path / "link.json").symlink_to("real/file")
    writable_folder(tmp_path / "folder link")
    if exists:
        (tmp_path / "real/file").write_text("earlier")
    write_json(tmp_path / "link.json", [1])
    assert (tmp_path / "link.json").is_symlink()
    assert [path.read_text() for path in (tmp_path / "real").iterdir()] == ["[1]\n"]


@pytest.mark.skipif(sys.platform == "win32", reason="makes a named pipe")
def test_only_a_file_is_ever_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match=r"cannot write .*pipe"):
        write_json(tmp_path / "pipe", [1])
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("suffix", ["pdf", "png", "svg"])
def test_a_full_disk_names_the_file_and_not_its_draft(tmp_path, suffix):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > 500:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    def save(path):
        with replacing(tmp_path / "other.json"), replacing(path) as draft, replacing(draft):
            figure.savefig(Full(), format=suffix)

    figure = Figure()
    figure.add_artist(Line2D(*np.random.default_rng(0).random((2, 100))))
    with pytest.raises(OSError, match="No space left") as raised:
        save(tmp_path / f"figure.{suffix}")
    assert raised.value.filename == str(tmp_path / f"figure.{suffix}")
    assert list(tmp_path.iterdir()) == []


def write(folder, outdated=(), **texts):
    paths = [folder / f"{name}.txt" for name in texts]
    with writing(*paths, outdated=[folder / name for name in outdated]) as drafts:
        for name, text in texts.items():
            drafts[f"{name}.txt"].write_text(text)


def tree(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_other_bytes_are_kept_and_one_runs_files_share_a_number(tmp_path, capsys):
    write(tmp_path, a="1", b="1")
    write(tmp_path, a="1", b="1")
    assert not (tmp_path / "previous").exists()
    assert "Moved" not in capsys.readouterr().out
    write(tmp_path, a="2", b="1")
    write(tmp_path, a="3", b="3")
    (tmp_path / "previous/a.1.txt").unlink()  # its number is not used again
    capsys.readouterr()
    write(tmp_path, a="4", outdated=["b.txt", "absent.txt"])
    said, _ = capsys.readouterr().out.splitlines()
    assert said.endswith("previous: a.3.txt, b.3.txt")
    assert tree(tmp_path) == {
        "a.txt": "4",
        **{"previous/a.2.txt": "2", "previous/b.2.txt": "1"},
        **{"previous/a.3.txt": "3", "previous/b.3.txt": "3"},
    }


def test_an_interrupted_command_moves_nothing(tmp_path):
    write(tmp_path, a="1", b="1")
    with pytest.raises(TypeError):
        write(tmp_path, a="2", b=None)
    assert tree(tmp_path) == {"a.txt": "1", "b.txt": "1"}


@pytest.mark.skipif(sys.platform == "win32", reason="sets permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_new_file_has_the_old_ones_permissions(tmp_path, mode):
    write(tmp_path, a="1")
    (tmp_path / "a.txt").chmod(mode)
    with writing(tmp_path / "a.txt") as drafts:
        write_json(drafts["a.txt"], 2)
        assert drafts["a.txt"].stat().st_mode & 0o077 == 0
    write_json(tmp_path / "a.txt", 3)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.rglob("*.txt")] == [mode, mode]


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_refused_under_any_name(tmp_path, link):
    write(tmp_path, a="1", b="1")
    link(tmp_path / "a.txt", tmp_path / "other.txt")
    check_output(tmp_path / "b.txt", inputs=[tmp_path / "other.txt", "owner/name"])
    with pytest.raises(ValueError, match="one of the inputs"):
        check_output(tmp_path / "a.txt", inputs=[tmp_path / "other.txt"])


def test_another_formats_suffix_is_refused(tmp_path):
    check_output(tmp_path / "MARKS.CSV", suffix=".csv")
    with pytest.raises(ValueError, match=r"must end in \.csv"):
        check_output(tmp_path / "new/marks.xlsx", suffix=".csv")
    assert list(tmp_path.iterdir()) == []


def test_a_file_named_previous_is_found_before_the_work(tmp_path):
    write(tmp_path, a="1")
    (tmp_path / "previous").touch()
    with pytest.raises(OSError, match="previous: it is a file"):
        check_output(tmp_path / "a.txt")
