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

from relpos.files import replacing, writable_folder, write_json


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
        writable_folder(tmp_path, "a.png")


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
