"""`hftrack download`, against a hub of our own on loopback."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hftrack_ros.cli.main import main
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.guide import weights
from hftrack_ros.engines.guide.load import load_guide, resolve_guide

CONTENT = bytes(range(256)) * 4096
SUM = hashlib.sha256(CONTENT).hexdigest()
PROGRAM = f"""
from hftrack_ros.engines.guide import weights
from hftrack_ros.cli.main import main
weights.SIZE, weights.SHA256 = {len(CONTENT)}, {SUM!r}
main()
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers))
        self.send_response(self.server.status)
        for header in ("X-Repo-Commit", weights.REVISION), ("ETag", SUM), ("Content-Length", len(CONTENT)):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)
        self.server.sent.set()
        if len(self.server.body) < len(CONTENT):
            self.rfile.read()  # stalls until the client goes away

    def log_message(self, *_):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where the weights go. `CONTENT` stands in for them."""
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path / "guide"))
    monkeypatch.setattr(weights, "SIZE", len(CONTENT))
    monkeypatch.setattr(weights, "SHA256", SUM)
    return tmp_path / "guide"


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.status, server.body, server.sent = [], 200, CONTENT, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server
        server.shutdown()


def start(*arguments):
    """In a process of its own, because the hub's library reads its settings once."""
    command = [sys.executable, "-c", PROGRAM, "download", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def run(*arguments):
    with start(*arguments) as process:
        output = process.communicate()[0]
    return process.returncode, output


def test_it_asks_once_for_the_pinned_revision_and_tells_nothing(hub, folder, tmp_path):
    assert resolve_guide("auto") == "none"
    assert run()[0] == 0
    assert os.listdir(folder) == [weights.weights_path().name] and resolve_guide("auto") == "fast"
    for path, headers in hub.requests:
        assert path == f"/{weights.REPOSITORY}/resolve/{weights.REVISION}/model.safetensors"
        assert "Authorization" not in headers and "torch" not in headers["User-Agent"]
    hub.requests.clear()
    assert run("--out", tmp_path / "carried")[0] == 0
    assert (tmp_path / "carried").read_bytes() == CONTENT and not hub.requests


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, CONTENT[::-1], "checksum"), (403, CONTENT, "--from")],
    ids=["changed", "refused"],
)
def test_a_failed_download_leaves_nothing(hub, folder, status, body, cause):
    hub.status, hub.body = status, body
    code, output = run()
    assert code == 1 and cause in output.splitlines()[-1] and "Traceback" not in output
    assert not os.listdir(folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_download_is_never_used(hub, folder, number):
    hub.body = CONTENT[:1000]
    with start() as process:
        assert hub.sent.wait(60)
        process.send_signal(number)
    assert load_guide("auto") is None
    assert number == signal.SIGKILL or not os.listdir(folder)


def test_a_carried_file_is_checked_and_installed_without_the_network(hub, tmp_path, capsys):
    for content, status in (CONTENT, "0"), (CONTENT[:-1], "1"), (CONTENT[::-1], "1"):
        (tmp_path / "carried").write_bytes(content)
        with pytest.raises(SystemExit, match=status):
            main(["download", "--from", str(tmp_path / "carried")])
        assert weights.weights_path().read_bytes() == CONTENT
    assert "carried is damaged" in capsys.readouterr().err and not hub.requests


def test_damaged_weights_are_refused_and_downloaded_again(hub, folder):
    folder.mkdir()
    weights.weights_path().write_bytes(CONTENT[::-1])
    with pytest.raises(HftrackError, match="damaged: run `hftrack download`"):
        load_guide("auto")
    assert run()[0] == 0 and weights.weights_path().read_bytes() == CONTENT


def test_without_the_download_only_a_guide_asked_for_by_name_is_an_error():
    assert load_guide("auto") is load_guide("none") is None
    for name, cause in ("fast", "hftrack download"), ("best", "hftrack download"), ("fsat", "auto, fast"):
        with pytest.raises(HftrackError, match=cause):
            load_guide(name)


def test_the_guide_runs_without_pytorch_or_the_hubs_library(guide_ready):
    program = """
import sys, numpy as np
from hftrack_ros.engines.guide.load import load_guide
load_guide("fast", "cpu", size=64).encode(np.zeros((64, 64, 3), np.uint8))
print(sorted({"torch", "onnx", "transformers", "huggingface_hub"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
