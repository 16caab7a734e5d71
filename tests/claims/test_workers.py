import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

import exactcomp as ec
from exactcomp.cli import main

SHARED = """
    import dataclasses, functools, os, threading
    from neighbour_module import LIMIT, double

    @dataclasses.dataclass
    class Point:
        x: int

    @functools.cache
    def triangle(n):
        return n and n + triangle(n - 1)

    for j in range(4):
        @ec.claim(f"mine.{j}", "", k=st.integers(0, 10**6), p=st.builds(Point, st.integers(0, 50)), examples=30)
        def _(k, p, j=j):
            ec.assume(k >= 0)
            return ec.at_most(double(triangle(p.x)) + k % 7, LIMIT * 4**j)

    @ec.claim("mine.lock", "", lock=[threading.Lock()])
    def _(lock):
        return lock.locked()
"""
KILLS_ITS_FIRST_WORKER = """
    @ec.claim("mine.fatal", "")
    def _():
        if not os.path.exists(MARK):
            open(MARK, "w").close()
            os.kill(os.getpid(), 9)
        return True
"""


@pytest.fixture
def mine(write):
    write("LIMIT = 100\ndef double(x): return 2 * x", "own/neighbour_module.py")
    yield lambda extra="": write(SHARED + extra, "own/mine.py")
    sys.modules.pop("neighbour_module", None)


def essence(data):
    """What must not depend on where a claim ran."""
    return [
        {k: v for k, v in claim.items() if k != "seconds"} for claim in data["claims"] if claim["id"] != "mine.lock"
    ]


def in_new_process(*arguments):
    done = subprocess.run([sys.executable, "-m", "exactcomp", "check", "--json", *arguments], capture_output=True)
    return done.returncode, json.loads(done.stdout)


def test_cores_give_the_same_results_and_survive_a_crash_and_a_hang(mine):
    serial = ec.check(mine()).to_json()
    assert [claim["verdict"] for claim in serial["claims"]] == ["refuted"] * 3 + ["checked", "refuted"]
    hostile = """
    ec.claim("mine.crash", "")(lambda: os._exit(3))
    ec.claim("mine.native", "", time_limit=0.1)(lambda: sum(range(10**14)) > 0)
    ec.claim("mine.last", "")(lambda: True)
    """
    status, data = in_new_process(mine(hostile), "--jobs", "2")
    assert (status, essence(data)[:4]) == (1, essence(serial))
    assert [(claim["verdict"], claim["reason"]) for claim in data["claims"][5:]] == [
        ("error", "the worker failed: its process ended with status 3"),
        ("undecided", "the time ran out after 0.1 s"),
        ("checked", ""),
    ]


def test_a_process_with_threads_spawns_its_workers(mine):
    path, stop = mine(), threading.Event()
    threading.Thread(target=stop.wait).start()
    try:
        assert essence(ec.check(path, jobs=2).to_json()) == essence(ec.check(path).to_json())
    finally:
        stop.set()


def test_one_job_runs_in_the_calling_process():
    assert ec.check(ec.claim("test.here", "", pid=[os.getpid()])(lambda pid: pid == os.getpid()), jobs=1).ok


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_without_the_file_gives_the_same_results_though_a_worker_is_killed(mine, tmp_path):
    from distributed import Client, LocalCluster

    mark = tmp_path / "killed"
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        path = mine()
        command = CliRunner().invoke(main, ["check", "--json", path, "--scheduler", cluster.scheduler_address])
        claims = ec.claims.select(mine(f"\n    MARK = {str(mark)!r}{KILLS_ITS_FIRST_WORKER}"), "spoon.lemma-4.2.norm")
        for file in Path(path).parent.glob("*.py"):
            file.unlink()
        remote = ec.check(claims, executor=client.get_executor())
        elements = [ec.spoon.element(8, [[1, j], [j, 8]]) for j in range(2, 8)]
        assert ec.gram(elements, (0, 1), executor=client.get_executor()) == ec.gram(elements, (0, 1))
        ridge = ec.factor("Abs(Abs(x - y) - Abs(x + 2*y - 1/3)) - Max(x, y, 1/5)")
        assert ec.lipschitz(ridge, (-1, 1), executor=client.get_executor()) == ec.lipschitz(ridge, (-1, 1))
    assert mark.exists()
    assert essence(remote.to_json()) == essence(ec.check(claims).to_json())
    assert essence(json.loads(command.stdout)) == essence(remote.to_json())[:4]
    assert remote["mine.0"].hypotheses == ("k >= 0",)
    assert remote["mine.lock"].verdict == "refuted"


def test_a_scheduler_that_does_not_answer_is_bad_input(mine, monkeypatch):
    monkeypatch.setattr("exactcomp.claims.runner.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        outcome = CliRunner().invoke(main, ["check", mine(), "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}"])
    assert outcome.exit_code == 2
    assert "cannot reach a Dask scheduler" in outcome.stderr


def test_witnesses_that_hypothesis_builds_come_back_from_a_worker(write):
    source = """
        ec.claim("mine.random", "A", r=st.randoms(use_true_random=False))(lambda r: r.randint(0, 99) <= 10)
        ec.claim("mine.data", "B", data=st.data())(lambda data: data.draw(st.integers(0, 99)) <= 10)
    """
    results = ec.check(write(source), jobs=2)
    assert [result.verdict for result in results] == ["refuted", "refuted"]
    assert results["mine.data"].witness == {"data": [11]}
