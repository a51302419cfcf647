"""The embedded model's process, driven as `gleanwell serve` drives it."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import gguf
import httpx2
import numpy as np
import pytest
from filelock import FileLock
from rich.console import Console

from core.embedded import state
from core.embedded.catalogue import TINY
from core.embedded.prepare import prepare
from core.embedded.progress import Reporter
from core.errors import Unavailable
from core.llm.chat import Chat
from core.llm.model import embedded_model

WIDTH, VOCABULARY = 64, 20_000


def checkpoint_files():
    """A checkpoint of two tensors: enough to convert, not to run."""
    random = np.random.default_rng(1)
    shapes = {"model.embed_tokens": [VOCABULARY, WIDTH], "model.layers.0.self_attn.q_proj": [WIDTH, WIDTH]}
    header, data, weights = {}, b"", {}
    for name, shape in shapes.items():
        weights[name] = random.normal(size=shape).astype(np.float32)
        raw = (weights[name].view(np.uint32) >> 16).astype(np.uint16).tobytes()
        span = [len(data), len(data) + len(raw)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": span}
        data += raw
    config = {
        "num_hidden_layers": 1,
        "max_position_embeddings": 128,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rope_theta": 1e4,
        "rms_norm_eps": 1e-5,
        "vocab_size": VOCABULARY,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    vocabulary = {"vocab": {f"t{id}": id for id in range(VOCABULARY)}, "merges": ["t 1"]}
    described = json.dumps(header).encode()
    return weights, {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps({"model": vocabulary, "added_tokens": []}).encode(),
        "model.safetensors": len(described).to_bytes(8, "little") + described + data,
    }


WEIGHTS, FILES = checkpoint_files()
PINS = {name: (len(body), hashlib.sha256(body).hexdigest()) for name, body in FILES.items()}
# The model's process, with the small checkpoint pinned to these files.
WITH_PINS = f"""
from core.embedded import __main__, catalogue
catalogue.TINY.files.update({PINS})
__main__.main()
"""
HALF = len(FILES["model.safetensors"]) // 2


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        name = self.path.rsplit("/", 1)[1]
        hub.requests.append((name, self.headers.get("Range")))
        if hub.fault == "forbidden" or f"/resolve/{TINY.revision}/" not in self.path:
            return self.send_error(403)
        body = FILES[name]
        start = 0 if hub.fault == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        fault = hub.fault if name == "model.safetensors" else None
        body = body[:-1] + bytes([body[-1] ^ 1]) if fault == "damage" else body
        self.wfile.write(body[start:HALF] if fault in ("drop", "stall") else body[start:])
        if fault == "stall":
            self.rfile.read()
        return None

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GLEANWELL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GLEANWELL_EMBEDDED_MODEL", TINY.repo)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.fault = [], None
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", url)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    for name, pin in PINS.items():
        monkeypatch.setitem(TINY.files, name, pin)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def start(request):
    processes = []

    def start():
        command = [
            sys.executable,
            *(["-c", WITH_PINS] if "hub" in request.fixturenames else ["-m", "core.embedded"]),
        ]
        root = Path(state.__file__).parents[2]
        processes.append(subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition(status := state.status()):
        assert time.monotonic() < deadline, status
        time.sleep(0.02)
    return status


def fetch():
    return prepare(TINY, Reporter(Console(stderr=True)))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_fetches_nothing_until_asked_and_ends_quietly(hub, start, ending):
    assert state.status().phase == "stopped"
    process = start()
    wait_for(lambda status: status.phase == "idle")
    process.send_signal(ending)
    assert process.communicate(timeout=10)[1] == ""
    assert state.status().phase == "stopped"
    assert hub.requests == []


def test_a_second_process_for_the_same_data_folder_says_so(start):
    start()
    wait_for(lambda status: status.phase == "idle")
    assert "already running" in start().communicate(timeout=30)[1]
    assert state.status().phase == "idle"


def test_a_killed_download_shows_its_size_and_resumes(hub, start):
    hub.fault = "stall"
    state.request()
    process = start()
    status = wait_for(lambda status: status.done > 1_000_000)
    assert (status.phase, status.total) == ("downloading", sum(map(len, FILES.values())))
    process.kill()
    assert f"Downloading {TINY.repo} (2.9 MB)" in process.communicate()[1]

    hub.fault = None
    assert fetch().exists()
    name, wanted = hub.requests[-1]
    assert name == "model.safetensors"
    assert 1_000_000 < int(wanted[6:-1]) <= HALF
    assert [name for name, _ in hub.requests].count("tokenizer.json") == 1


def test_a_failed_download_says_what_to_do_and_tries_again(hub, start):
    hub.fault = "forbidden"
    state.request()
    start()
    detail = wait_for(lambda status: status.phase == "failed").detail
    assert "403" in detail
    assert "GLEANWELL_EMBEDDED_MODEL" in detail
    hub.fault = None
    wait_for(lambda status: TINY.gguf.exists())


@pytest.mark.parametrize(
    ("first", "then", "cause"),
    [("drop", None, "downloaded"), ("drop", "no ranges", "downloaded"), ("damage", None, "checksum")],
)
def test_a_broken_transfer_never_becomes_the_model(hub, first, then, cause):
    hub.fault = first
    with pytest.raises(Unavailable, match=cause):
        fetch()
    assert not TINY.gguf.exists()
    hub.fault = then
    assert fetch().exists()


def test_conversion_keeps_the_weights_and_removes_the_checkpoint(hub):
    tensors = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(fetch()).tensors}
    assert np.allclose(tensors["token_embd.weight"], WEIGHTS["model.embed_tokens"], atol=0.06)
    rotated_together = WEIGHTS["model.layers.0.self_attn.q_proj"][[0, 16, 1, 17]]
    assert np.allclose(tensors["blk.0.attn_q.weight"][:4], rotated_together, atol=0.06)
    assert list(TINY.gguf.parent.rglob("*.safetensors")) == []
    hub.requests.clear()
    fetch()
    assert hub.requests == []


def test_too_little_disk_space_is_found_before_downloading(hub, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=1_000_000))
    with pytest.raises(Unavailable, match=r"needs 4\.\d MB .* 1\.0 MB is free.*GLEANWELL_CACHE"):
        fetch()
    assert hub.requests == []


def test_it_waits_while_another_process_fetches(hub, start):
    with FileLock(TINY.gguf.with_suffix(".lock")):
        state.request()
        start()
        wait_for(lambda status: "another Gleanwell process" in status.detail)
        assert hub.requests == []
    wait_for(lambda status: TINY.gguf.exists())


@pytest.mark.parametrize(("exists", "advice"), [(False, "neither a file nor"), (True, "did not load")])
def test_a_wrong_model_file_is_named(start, tmp_path, monkeypatch, exists, advice):
    file = tmp_path / "mine.gguf"
    if exists:
        file.write_text("not a model")
    monkeypatch.setenv("GLEANWELL_EMBEDDED_MODEL", str(file))
    state.request()
    start()
    detail = wait_for(lambda status: status.phase == "failed").detail
    assert str(file) in detail
    assert advice in detail


@pytest.mark.embedded
def test_the_small_model_is_fetched_converted_and_served(start):
    process = start()
    state.request()
    status = wait_for(lambda status: status.phase == "ready", seconds=600)
    assert status.base_url.startswith("http://127.0.0.1:")
    assert Path(os.environ["GLEANWELL_HOME"], "embedded-status.json").stat().st_mode & 0o777 == 0o600

    chat = Chat(embedded_model(status.base_url, status.api_key, status.model))
    schema = {"type": "object", "properties": {"city": {"enum": ["Rome", "Paris"]}}, "required": ["city"]}

    def ask(question):
        return chat.ask("Answer the question.", question, schema=schema, max_tokens=40, parse=dict)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, ["What is the capital of France?"] * 4))
    assert answers == [{"city": "Paris"}] * 4

    url = f"{status.base_url}/chat/completions"
    assert httpx2.post(url, json={"messages": []}).status_code == 401
    preflight = httpx2.options(url, headers={"Origin": "https://pages.example"})
    assert not preflight.headers.get("access-control-allow-origin")
    assert "html" not in httpx2.get(status.base_url.removesuffix("v1")).headers.get("content-type", "")

    process.terminate()
    assert "Traceback" not in process.communicate(timeout=10)[1]
    assert state.status().phase == "stopped"
