"""Where `relpos vectors` writes."""

import json


def test_an_edited_file_is_kept(relpos_command, tmp_path):
    (out := tmp_path / "v.json").write_text("mine")
    assert "v.1.json" in relpos_command("vectors", "--out", out)[1]
    assert "previous" not in relpos_command("vectors", "--out", out)[1]
    assert json.loads(out.read_text())["format"] == "relpos-vectors"
    assert [path.read_text() for path in (tmp_path / "previous").iterdir()] == ["mine"]


def test_a_name_that_is_not_json_is_refused(refusal, tmp_path):
    (out := tmp_path / "port.py").write_text("mine")
    assert "must end in .json" in refusal("vectors", "--out", out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
