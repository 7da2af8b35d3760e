"""Loading by Hub id, from a Hub that misbehaves. It is a local server, which a new process is pointed at."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import small_files as small

COMMIT = "1" * 40
LOAD = """
import tokmill
try:
    print(len(tokmill.load("owner/model")))
except tokmill.LoadError as error:
    print(error)
"""


@pytest.fixture
def hub(tmp_path):
    state = SimpleNamespace(files={"vocab.txt": small.vocab_txt().encode()}, may_answer=threading.Event())
    state.may_answer.set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.may_answer.wait()
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": COMMIT} for name, data in state.files.items()
            ]
            info = {"id": "owner/model", "sha": COMMIT, "siblings": [{"rfilename": name} for name in state.files]}
            body = json.dumps(tree if "/tree/" in self.path else info).encode()
            if "/resolve/" in self.path:
                body = state.files[self.path.rpartition("/")[2]]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    def load(patience=10):
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        environment |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": str(patience), "HF_HUB_OFFLINE": "0"}
        environment |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        return subprocess.check_output([sys.executable, "-c", LOAD], env=environment, text=True, timeout=120).strip()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        state.load = load
        yield state
        state.may_answer.set()
        server.shutdown()


def test_a_silent_hub_times_out(hub):
    hub.may_answer.clear()
    assert "timed out" in hub.load(patience=1)


def test_a_model_that_was_fetched_before_loads_while_the_hub_is_silent(hub):
    size = str(small.vocab_txt().count("\n"))
    assert hub.load() == size
    hub.may_answer.clear()
    assert hub.load(patience=1) == size


def test_a_model_with_no_tokenizer_files_says_so(hub):
    hub.files = {"model.gguf": b"GGUF"}
    assert "has no tokenizer files on the Hub" in hub.load()
