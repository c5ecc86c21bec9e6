"""Files of each kind, on disk and on the hub."""

import io
import json
import pickle
import struct
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

import huggingface_hub
import ml_dtypes
import numpy as np
import onnx
import pytest
from huggingface_hub import constants
from numpy.testing import assert_array_equal
from safetensors.numpy import save, save_file

from relpos.data import read_tables, sources

TABLE = np.arange(14, dtype=np.float32).reshape(7, 2)
W2V = "encoder.layers.{}.self_attn.distance_embedding.weight"
CONFIG = {"left_max_position_embeddings": 4, "right_max_position_embeddings": 2}
VITS = {"enc.attn.0.emb_rel_k": TABLE[None], "enc.attn.0.emb_rel_v": -TABLE[None]}


def onnx_bytes(tensors):
    initialisers = [onnx.numpy_helper.from_array(array, name) for name, array in tensors.items()]
    return onnx.helper.make_model(
        onnx.helper.make_graph([], "g", [], [], initialisers)
    ).SerializeToString()


def npz_bytes(tensors):
    np.savez(file := io.BytesIO(), **tensors)
    return file.getvalue()


def header_bytes(header):
    return struct.pack("<Q", len(text := json.dumps(header).encode())) + text


@pytest.fixture
def sharded(tmp_path):
    """Three shards, of which the one without tables has not been fetched."""
    shards = {"a.safetensors": [10, 1], "b.safetensors": [2]}
    for file, numbers in shards.items():
        save_file({W2V.format(n): TABLE + n for n in numbers}, tmp_path / file)
    where = {W2V.format(n): file for file, numbers in shards.items() for n in numbers}
    (tmp_path / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": where | {"other": "c.safetensors"}})
    )
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return tmp_path


@pytest.mark.parametrize(("suffix", "write"), [("safetensors", save), ("onnx", onnx_bytes)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_vits(tmp_path, suffix, write, dtype):
    (tmp_path / f"voice.{suffix}").write_bytes(write({n: t.astype(dtype) for n, t in VITS.items()}))
    (layer,) = read_tables(tmp_path)
    assert (layer.name, layer.max_distance, layer.beyond) == ("enc.attn.0", (3, 3), "zero")
    assert_array_equal(layer.a_k, TABLE, strict=True)
    assert_array_equal(layer.a_v, -TABLE, strict=True)


def test_shards_are_read_in_numeric_order_with_their_config(sharded):
    layers = read_tables(sharded)
    assert [layer.a_k[0, 0] for layer in layers] == [1, 2, 10]
    assert {(layer.max_distance, layer.beyond, layer.a_v) for layer in layers} == {
        ((4, 2), "clip", None)
    }
    (sharded / "b.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match="lacks the shard b"):
        read_tables(sharded)


LIAR = {W2V.format(0): {"dtype": "F32", "shape": [10**6, 10**6], "data_offsets": [0, 4 * 10**12]}}
FLOAT8 = {"emb_rel_k": {"dtype": "F8_E4M3", "shape": [7, 2], "data_offsets": [0, 14]}}
BAD = [
    ("m.safetensors", save({"weight": TABLE}), "no tables that relpos knows"),
    ("m.safetensors", save(VITS)[:-9], "cut short"),
    ("m.safetensors", header_bytes(LIAR) + bytes(8), "is damaged"),
    ("m.safetensors", struct.pack("<Q", 2**60) + b'{"a"', "is damaged"),
    ("m.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ("m.safetensors", b"", "is empty"),
    ("m.safetensors", save({"emb_rel_k": TABLE[:6]}), "2k + 1 rows"),
    ("m.safetensors", save({"emb_rel_k": TABLE[0]}), "not that of a table"),
    ("m.safetensors", save({"emb_rel_k": TABLE * np.nan}), "NaN"),
    ("m.safetensors", save({"emb_rel_k": TABLE.astype(np.int8)}), "quantised"),
    ("m.safetensors", pickle.dumps({}), "never unpickles"),
    ("m.onnx", onnx_bytes(VITS)[:-40], "cut short"),
    ("m.onnx", onnx_bytes(VITS).replace(b"enc", b"\xffnc"), "name is not text"),
    ("m.safetensors", header_bytes(FLOAT8) + bytes(14), "has dtype F8_E4M3"),
    ("m.safetensors", b"<!DOCTYPE html><html>", "is a web page"),
    ("m.onnx", onnx_bytes({"emb_rel_k_quantized": TABLE.astype(np.uint8)}), "k is quantised in"),
    (
        "m.onnx",
        onnx_bytes({"emb_rel_k": TABLE.astype(ml_dtypes.float8_e5m2)}),
        "has dtype float8_e5m2",
    ),
    ("m.npz", npz_bytes({"emb_rel_k": TABLE.astype(ml_dtypes.bfloat16)}), "save it as float32"),
    ("m.npz", npz_bytes({"emb_rel_k": TABLE * 1j}), "has dtype complex64"),
    ("m.npz", npz_bytes({"emb_rel_k": {"weight": TABLE}}), "not plain arrays"),
    ("m.npz", npz_bytes(VITS)[:-9], "cut short"),
    ("m.npz", b"some text", "not a zip file"),
    ("pytorch_model.bin", b"anything", "never unpickles"),
    ("notes.txt", b"anything", "is not a .safetensors"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[message for *_, message in BAD])
def test_a_bad_file_gets_one_clear_line(tmp_path, refusal, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in refusal("inspect", tmp_path / name, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_index_that_names_the_wrong_shard_loses_no_layer_in_silence(sharded):
    save_file({"other": TABLE}, sharded / "b.safetensors")
    with pytest.raises(ValueError, match=r"layers\.2.* is not in the shard"):
        read_tables(sharded)


def test_the_hidden_copies_that_macos_leaves_are_not_models(tmp_path):
    (tmp_path / "Voice.ONNX").write_bytes(onnx_bytes(VITS))
    (tmp_path / "._Voice.ONNX").write_bytes(b"\0\5\26\7")
    assert len(read_tables(tmp_path)) == 1


def test_an_export_in_an_onnx_folder_has_the_config_above_it(tmp_path):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").write_bytes(onnx_bytes({W2V.format(0): TABLE}))
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    for source in ("onnx", "onnx/model.onnx"):
        assert read_tables(tmp_path / source)[0].max_distance == (4, 2)


@pytest.fixture
def external(tmp_path):
    """An ONNX model whose tensors are in another file."""
    model, path = onnx.load_from_string(onnx_bytes(VITS)), tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="model.data", size_threshold=0)
    return path


def test_external_data_is_read_or_its_fault_named(external):
    assert_array_equal(read_tables(external)[0].a_v, -TABLE)
    data = external.with_name("model.data")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"model\.data, which is cut short"):
        read_tables(external)
    data.unlink()
    with pytest.raises(FileNotFoundError, match=r"model\.data, which is not beside it"):
        read_tables(external)


def test_external_data_must_be_in_the_models_folder(external):
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../model.data"
    (inner := external.parent / "inner").mkdir()
    (inner / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match="outside the model's folder"):
        read_tables(inner)


def test_a_zipped_pickle_is_recognised_under_any_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    with pytest.raises(ValueError, match="never unpickles"):
        read_tables(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and needs sparse files")
def test_only_the_tables_of_a_huge_file_are_read(tmp_path):
    size = 2_300_000_000
    header = {
        "emb_rel_k": {"dtype": "F32", "shape": [7, 2], "data_offsets": [0, 56]},
        "huge": {"dtype": "U8", "shape": [size], "data_offsets": [56, 56 + size]},
    }
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.truncate(file.write(header_bytes(header) + TABLE.tobytes()) + size)
    script = (
        f"import relpos, sys; relpos.data.read_tables({str(tmp_path)!r});"
        "assert 'torch' not in sys.modules;"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 300_000  # kB


@pytest.mark.parametrize("index", ["safetensors.index.fp16.json", "fp16.safetensors.index.json"])
def test_the_index_of_a_variant_is_an_index(sharded, index):
    path = (sharded / "model.safetensors.index.json").rename(sharded / f"model.{index}")
    assert len(read_tables(sharded)) == len(read_tables(path)) == 3


def test_a_config_is_read_only_if_it_is_needed(tmp_path):
    (tmp_path / "config.json").write_text("// the editor's settings")
    (tmp_path / "mine.npz").write_bytes(npz_bytes({W2V.format(0): TABLE}))
    assert len(read_tables(tmp_path, a_k="*", beyond="clip")) == 1
    with pytest.raises(ValueError, match=r"config\.json is not valid JSON"):
        read_tables(tmp_path)


class Hub(BaseHTTPRequestHandler):
    """As much of Hugging Face as its client needs, serving a folder as owner/name/large."""

    def do_GET(self):
        hub, name = self.server, self.path.partition("/resolve/main/large/")[2]
        if hub.silent:
            hub.done.wait()
            return
        files = [f"large/{path.name}" for path in hub.folder.iterdir()] + hub.also_listed
        listing = {"id": "owner/name", "siblings": [{"rfilename": file} for file in files]}
        body = (hub.folder / name).read_bytes() if name else json.dumps(listing).encode()
        hub.fetched.add(name)
        status, code = hub.refusal if name and hub.refusal else (200, "")
        self.send_response(status)
        headers = {"X-Error-Code": code, "X-Repo-Commit": "0" * 40, "ETag": hex(crc32(body))}
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *parts):
        pass


@pytest.fixture
def hub(monkeypatch, sharded, tmp_path_factory):
    """The real client, with an empty cache, pointed at a `Hub` on this machine."""
    hub = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    hub.folder, hub.also_listed, hub.fetched = sharded, ["large/c.safetensors"], set()
    hub.silent, hub.refusal, hub.done = False, None, threading.Event()
    address = f"http://127.0.0.1:{hub.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(huggingface_hub, "model_info", huggingface_hub.HfApi(address).model_info)
    threading.Thread(target=hub.serve_forever, args=[0.01]).start()
    yield hub
    hub.done.set()
    hub.shutdown()
    hub.server_close()


def test_a_download_takes_only_the_shards_needed(hub):
    assert len(read_tables("owner/name/large")) == 3
    assert "c.safetensors" not in hub.fetched


def test_a_repository_of_many_models_asks_for_one(hub):
    hub.also_listed = ["small/model.safetensors.index.json"]
    with pytest.raises(ValueError, match="holds 2 models; name one, such as owner/name/large/"):
        read_tables("owner/name")
    assert not any(hub.fetched)


def test_external_data_is_downloaded_too(hub, external):
    assert_array_equal(read_tables("owner/name/large/model.onnx")[0].a_v, -TABLE)


def test_when_the_hub_never_answers_what_is_cached_opens(hub, monkeypatch):
    read_tables("owner/name/large")
    monkeypatch.setattr(sources, "PATIENCE", 0.02)
    hub.silent = True
    assert len(read_tables("owner/name/large")) == 3
    with pytest.raises(OSError, match=r"could not open owner/name.*timed out"):
        read_tables("owner/name/small")
    with pytest.raises(OSError, match=r"could not open owner/other.*timed out"):
        read_tables("owner/other")


@pytest.mark.parametrize(
    ("source", "answer", "cause"),
    [
        ("owner/name", (401, "GatedRepo"), "gated repo"),
        ("owner/name", (404, "RepoNotFound"), "Repository Not Found"),
        ("owner/name", (418, ""), "could not download owner/name/large/"),
        ("owner/na--me", None, "Cannot have --"),
        ("folder/model.npz", None, "is not a file"),
    ],
)
def test_a_model_that_cannot_be_had_names_the_cause(hub, refusal, source, answer, cause):
    hub.refusal = answer
    assert cause in refusal("inspect", source)


def test_a_missing_extra_names_its_install_command(monkeypatch, refusal, sharded):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert 'pip install ".[checkpoints]"' in refusal("inspect", sharded)
