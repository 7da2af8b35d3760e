"""Packs on a real Ray cluster of two nodes, on this machine's loopback."""

import os
import signal
import time

import pytest
from corpora import contents, documents, write

from tokmill import CorpusError, pack
from tokmill.corpus import staging

ray = pytest.importorskip("ray")
pytestmark = [pytest.mark.usefixtures("small_blocks"), pytest.mark.filterwarnings("ignore")]
OPTIONS = {"shard_tokens": 5000, "validation": 0.1}


@pytest.fixture
def cluster():
    from ray.cluster_utils import Cluster

    from tokmill.corpus.cluster import kept_to_this_machine

    with kept_to_this_machine(), pytest.MonkeyPatch.context() as patch:
        node = {"num_cpus": 1, "object_store_memory": 1 << 27, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        try:
            cluster.add_node(**node)
            assert cluster.address.startswith("127.0.0.1:")
            assert "dashboard" not in cluster.head_node.all_processes
            patch.setenv("RAY_ADDRESS", cluster.address)
            yield cluster
        finally:
            cluster.shutdown()


def test_a_worker_that_is_killed_midway_changes_no_byte(tmp_path, tok, cluster, monkeypatch):
    corpus, victim, nodes = write(tmp_path / "a.jsonl", documents()), tmp_path / "victim", tmp_path / "nodes"
    pack(corpus, tok, tmp_path / "local", **OPTIONS)
    nodes.mkdir()
    deadline = time.time() + 120

    def encode_unit(job, unit, threads, advance):
        def die_once(stored, tokens):  # it is called once the unit's first ids are in its draft
            if unit[0].start and not victim.exists():
                victim.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        (nodes / ray.get_runtime_context().get_node_id()).touch()
        while len(list(nodes.iterdir())) < 2 and time.time() < deadline:  # or one node may do all the work
            time.sleep(0.05)
        return staging.encode_unit(job, unit, threads, die_once)

    monkeypatch.setattr(staging, "encode_unit", encode_unit)
    pack(corpus, tok, tmp_path / "cluster", ray=True, **OPTIONS)
    assert victim.exists()
    assert len(list(nodes.iterdir())) == 2
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


@pytest.mark.long
def test_faults_are_named_as_they_are_on_one_machine(tmp_path, tok, cluster):
    corpus = write(tmp_path / "a.jsonl", documents())
    corpus.write_bytes(corpus.read_bytes() + b"{\n")
    with pytest.raises(CorpusError, match=r"a\.jsonl, line 301: it is not JSON"):
        pack(corpus, tok, tmp_path / "a", ray=True)
    with pytest.raises(CorpusError, match=r"^\S+b\.txt is UTF-16 text[^\n]*$"):
        pack(write(tmp_path / "b.txt", "text".encode("utf-16")), tok, tmp_path / "b", ray=True)


@pytest.mark.long
def test_with_no_address_a_local_cluster_is_started_and_stopped(tmp_path, tok, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    corpus = write(tmp_path / "a.jsonl", documents())
    for name in "local", "ray":
        pack(corpus, tok, tmp_path / name, ray=name == "ray", shuffle=5, **OPTIONS)
    assert contents(tmp_path / "ray") == contents(tmp_path / "local")
    assert not ray.is_initialized()
