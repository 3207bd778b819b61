"""Campaigns on a real Dask scheduler and workers, all on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from corpus import Corpus
from fuzz.campaign.mix import intents_of
from fuzz.errors import SetupError
from fuzz.workers import open_cluster
from tests.targets import settings_of

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
COMPILER = Path(__file__).with_name("crashing_compiler.sh")
# Enough for two units.
PROGRAMS = len(intents_of(0, settings_of("bracket", 1, ("run",), "mlc"))) + 10
# The compiler is found in each process's own folder.
FLAGS = [
    "--compiler=./mlc",
    "--dialect=bracket",
    "--week=1",
    "--only=run",
    "--seed=1",
    f"--programs={PROGRAMS}",
]


@pytest.fixture(autouse=True)
def python_for_the_compiler(monkeypatch):
    monkeypatch.setenv("TEST_PYTHON", sys.executable)


@contextmanager
def running(folder, *arguments, stream=subprocess.DEVNULL, **environment):
    command, environment = [sys.executable, "-m", *arguments], {**os.environ, **environment}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=stream, stderr=stream, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def machine(folder, *, has_compiler=True, stalls=False):
    folder.mkdir()
    if has_compiler:
        shutil.copy(COMPILER, folder / "mlc")
    if stalls:
        (folder / "stall").touch()
    return folder


class Cluster:
    def __init__(self, folder, stack):
        self.stack, file = stack, folder / "scheduler.json"
        arguments = ("dask", "scheduler", *LOOPBACK, "--port=0", f"--scheduler-file={file}")
        self.scheduler = stack.enter_context(running(folder, *arguments))
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self._workers = 0

    def worker(self, folder, **environment):
        flags = (*LOOPBACK, "--nthreads=1", "--no-nanny", f"--local-directory={folder}")
        self._workers += 1
        return self.stack.enter_context(
            running(folder, "dask", "worker", self.address, *flags, **environment)
        )

    def campaign(self, folder, *flags):
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(self._workers, timeout=120)
        arguments = ("fuzz", "campaign", f"--scheduler={self.address}", *flags)
        return self.stack.enter_context(running(folder, *arguments, stream=subprocess.PIPE))


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def findings(folder):
    entries, _ = Corpus(folder / "findings").entries()
    return [(entry.record.id, entry.source, entry.record.sightings) for entry in entries]


def stalled_compiler(folder):
    wait_until(lambda: (folder / "stalled").exists() and (folder / "stalled").read_text())
    return psutil.Process(int((folder / "stalled").read_text()))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_with_a_worker_killed_in_mid_run_the_findings_equal_a_local_runs(cluster, tmp_path):
    home, local = machine(tmp_path / "home"), machine(tmp_path / "local")
    sound, doomed = machine(tmp_path / "sound"), machine(tmp_path / "doomed", stalls=True)
    control = cluster.stack.enter_context(running(local, "fuzz", "campaign", *FLAGS))
    cluster.worker(sound)
    victim = cluster.worker(doomed)
    campaign = cluster.campaign(home, *FLAGS, "--json")
    compiler = stalled_compiler(doomed)
    victim.kill()
    stdout, stderr = campaign.communicate(timeout=120)
    assert campaign.returncode == 1 and "2 jobs" in stderr and "has left" in stderr, stderr
    figures = json.loads(stdout)
    assert (figures["programs"], figures["counts"]["retried_tasks"]) == (PROGRAMS, 1)
    assert control.wait(120) == 1
    assert findings(home) == findings(local) != []
    assert not (sound / "findings").exists()
    wait_until(lambda: has_ended(compiler))


def test_ctrl_c_gives_the_summary_and_ends_the_work_on_the_cluster(cluster, tmp_path):
    busy = machine(tmp_path / "busy", stalls=True)
    cluster.worker(busy)
    campaign = cluster.campaign(machine(tmp_path / "home"), *FLAGS)
    worker = stalled_compiler(busy).parent()
    campaign.send_signal(signal.SIGINT)
    stdout, stderr = campaign.communicate(timeout=120)
    assert (campaign.returncode, stderr) == (130, "") and "interrupted after" in stdout
    wait_until(lambda: has_ended(worker))


def test_workers_that_cannot_be_used_are_named_at_the_start(cluster, tmp_path):
    home, old = machine(tmp_path / "home"), machine(tmp_path / "old")
    (old / "uirfuzz-0.0.1.dist-info").mkdir()
    (old / "uirfuzz-0.0.1.dist-info" / "METADATA").write_text("Name: uirfuzz\nVersion: 0.0.1\n")
    cluster.worker(old, PYTHONPATH=str(old))
    cluster.worker(machine(tmp_path / "bare", has_compiler=False))
    campaign = cluster.campaign(home, *FLAGS)
    stdout, stderr = campaign.communicate(timeout=120)
    assert campaign.returncode == 2 and "no worker that can be used" in stderr
    assert stdout.count("worker tcp://127.0.0.1:") == 2
    assert "version 0.0.1 of uirfuzz" in stdout and "./mlc" in stdout


def test_a_worker_without_the_c_compiler_is_named(cluster, tmp_path):
    cc = tmp_path / "cc"
    cc.write_text('#!/bin/sh\nexec "${REAL_CC:-$(command -v clang || command -v gcc)}" "$@"\n')
    cc.chmod(0o755)
    cluster.worker(tmp_path, REAL_CC=str(tmp_path / "absent"))
    campaign = cluster.campaign(tmp_path, "--week=2", f"--cc={cc}", "--programs=1")
    stdout, _ = campaign.communicate(timeout=120)
    assert campaign.returncode == 2 and "is left out" in stdout and "absent" in stdout, stdout


def test_a_scheduler_that_dies_stops_the_campaign_with_one_line(cluster, tmp_path):
    busy = machine(tmp_path / "busy", stalls=True)
    cluster.worker(busy)
    campaign = cluster.campaign(machine(tmp_path / "home"), *FLAGS)
    stalled_compiler(busy)
    cluster.scheduler.kill()
    (line,) = campaign.communicate(timeout=120)[1].splitlines()
    assert campaign.returncode == 2 and "lost the scheduler" in line


def test_an_address_without_a_scheduler_gets_one_line(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        flags = ("--week=1", f"--scheduler=tcp://127.0.0.1:{reserved.getsockname()[1]}")
        with running(tmp_path, "fuzz", "campaign", *flags, stream=subprocess.PIPE) as campaign:
            (line,) = campaign.communicate(timeout=120)[1].splitlines()
    assert campaign.returncode == 2 and "cannot reach a scheduler" in line


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "fuzz.workers.cluster", raising=False)
    with pytest.raises(SetupError, match=r"uirfuzz\[cluster\]"):
        open_cluster("unused", None, None, print)
