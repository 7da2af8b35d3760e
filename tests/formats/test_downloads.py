"""A known name's file is fetched once, and used only if its hash is right. The publisher here is a local server."""

import hashlib
import http.server
import threading
from types import SimpleNamespace

import pytest
import small_files as small

from tokmill.errors import LoadError
from tokmill.formats import downloads, known
from tokmill.formats.downloads import published_file

NAME, CONTENT = "r50k_base.tiktoken", small.ranks_file()


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    state = SimpleNamespace(requests=[], status=200, body=CONTENT, may_answer=threading.Event())
    state.may_answer.set()
    state.kept = tmp_path / "cache" / "downloads" / NAME

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            state.may_answer.wait()
            if state.status:
                self.send_response(state.status)
                self.send_header("Content-Length", str(len(CONTENT)))
                self.end_headers()
                self.wfile.write(state.body)

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(known, "PUBLISHER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(known.DOWNLOADS, NAME, ("encodings", hashlib.sha256(CONTENT).hexdigest()))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TOKMILL_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken"))
        yield state
        state.may_answer.set()
        server.shutdown()


def test_a_file_is_fetched_once(publisher):
    assert published_file(NAME) == published_file(NAME) == CONTENT
    assert publisher.requests == [f"/encodings/{NAME}"]
    assert list(publisher.kept.parent.iterdir()) == [publisher.kept]


def test_a_file_that_tiktoken_has_cached_is_not_fetched(publisher):
    pytest.importorskip("tiktoken.load").read_file_cached(downloads.url_of(NAME))
    assert published_file(NAME) == CONTENT
    assert len(publisher.requests) == 1


def test_a_damaged_copy_is_replaced(publisher):
    small.write(publisher.kept.parent, {NAME: CONTENT.replace(b" 7\n", b" 8\n")})
    assert published_file(NAME) == publisher.kept.read_bytes() == CONTENT


@pytest.mark.parametrize(
    "fault", [{"body": CONTENT[:100]}, {"body": CONTENT[::-1]}, {"status": 503}, {"status": None}], ids=list("abcd")
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(publisher, fault):
    vars(publisher).update(fault)
    with pytest.raises(LoadError) as caught:
        published_file(NAME)
    assert downloads.url_of(NAME) in str(caught.value) and str(publisher.kept) in str(caught.value)
    assert not publisher.kept.parent.exists()
    small.write(publisher.kept.parent, {NAME: CONTENT})
    assert published_file(NAME) == CONTENT


def test_a_download_that_ends_early_is_an_error_even_with_no_hash_to_check(publisher):
    publisher.body = CONTENT[:100]
    with pytest.raises(LoadError, match="cut off"):
        downloads.download(downloads.url_of(NAME), "")


def test_a_silent_publisher_times_out(publisher, monkeypatch):
    monkeypatch.setattr(downloads, "SILENCE_SECONDS", 0.05)
    publisher.status = None
    publisher.may_answer.clear()
    with pytest.raises(LoadError, match="timed out"):
        published_file(NAME)


@pytest.mark.parametrize(
    ("limit", "value", "cause"), [("TOTAL_SECONDS", -1, "timed out"), ("MAX_BYTES", 100, "the limit")]
)
def test_a_download_that_goes_on_too_long_is_given_up(publisher, monkeypatch, limit, value, cause):
    monkeypatch.setattr(downloads, limit, value)
    with pytest.raises(LoadError, match=cause):
        published_file(NAME)


def test_a_cache_that_cannot_be_written_does_not_matter(publisher, tmp_path):
    small.write(tmp_path, {"cache": "a file is in the way"})
    assert published_file(NAME) == CONTENT
