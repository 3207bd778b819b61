"""Campaigns on a real Dask scheduler and workers, started as docs/clusters.md says, all on loopback."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from corpus import Corpus
from fuzz.campaign.mix import intents_of
from fuzz.errors import SetupError
from fuzz.workers import open_cluster
from tests.targets import settings_of

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

PAGE = (Path(__file__).parents[2] / "docs" / "clusters.md").read_text(encoding="utf-8")
SET_UP, EACH_SHELL, COMMANDS = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
SCHEDULER, WORKER, _ = COMMANDS.splitlines()
TLS = "DASK_DISTRIBUTED__COMM__TLS__"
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


def set_tls_up(home):
    """The variables that the page's recipe exports."""
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    printed = subprocess.check_output(["sh", "-ec", f"{SET_UP}{EACH_SHELL}env"], env=environment, text=True)
    return dict(re.findall(r"^(DASK_\w+|HEAD|HERE)=(.*)", printed, re.MULTILINE))


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return set_tls_up(tmp_path_factory.mktemp("home"))


def configured(variables):
    """Dask reads its variables on import, which is over in this process."""
    return dask.config.set(dask.config.merge(dask.config.config, dask.config.collect_env(variables)))


class Cluster:
    def __init__(self, folder, stack, tls):
        self.stack, self._tls, file = stack, tls, folder / "scheduler.json"
        self.scheduler = self._start(folder, SCHEDULER, "--port=0", f"--scheduler-file={file}")
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self._workers = 0

    def _start(self, folder, line, *flags, **options):
        words = shlex.split(Template(line).substitute(self._tls))
        return self.stack.enter_context(running(folder, *words, *flags, **self._tls, **options))

    def worker(self, folder, **environment):
        self._workers += 1
        line = WORKER.replace("8786", self.address.rpartition(":")[2])
        return self._start(folder, line, "--nthreads=1", f"--local-directory={folder}", **environment)

    def campaign(self, folder, *flags):
        with configured(self._tls), distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(self._workers, timeout=120)
        line = f"fuzz campaign --scheduler {self.address}"
        return self._start(folder, line, *flags, stream=subprocess.PIPE)


@pytest.fixture
def cluster(tmp_path, tls):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack, tls)


def refusal(address):
    with pytest.raises(SetupError) as caught:
        open_cluster(address, None, None, print)
    (line,) = str(caught.value).splitlines()
    return line


def listening(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    sockets = [each for member in family for each in member.net_connections()]
    return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_ctrl_c_gives_the_summary_and_ends_the_work_on_the_cluster(cluster, tmp_path):
    busy = machine(tmp_path / "busy", stalls=True)
    dask_worker = cluster.worker(busy)
    campaign = cluster.campaign(machine(tmp_path / "home"), *FLAGS)
    worker = stalled_compiler(busy).parent()
    # Checked here to save starting a cluster: each has its TLS port and Dask's HTTP server, and no more.
    assert listening(cluster.scheduler) == listening(dask_worker) == ["127.0.0.1"] * 2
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
    assert stdout.count("worker tls://127.0.0.1:") == 2
    assert "version 0.0.1 of uirfuzz" in stdout and "./mlc" in stdout


def test_a_worker_without_the_c_compiler_is_named(cluster, tmp_path):
    cc = tmp_path / "cc"
    cc.write_text('#!/bin/sh\nexec "${REAL_CC:-$(command -v clang || command -v gcc)}" "$@"\n')
    cc.chmod(0o755)
    cluster.worker(tmp_path, REAL_CC=str(tmp_path / "absent"))
    campaign = cluster.campaign(tmp_path, "--week=2", f"--cc={cc}", "--programs=1")
    stdout, _ = campaign.communicate(timeout=120)
    assert campaign.returncode == 2 and "is left out" in stdout and "absent" in stdout, stdout


@pytest.mark.slow
def test_a_scheduler_that_dies_stops_the_campaign_with_one_line(cluster, tmp_path):
    busy = machine(tmp_path / "busy", stalls=True)
    cluster.worker(busy)
    campaign = cluster.campaign(machine(tmp_path / "home"), *FLAGS)
    stalled_compiler(busy)
    cluster.scheduler.kill()
    (line,) = campaign.communicate(timeout=120)[1].splitlines()
    assert campaign.returncode == 2 and "lost the scheduler" in line


def test_only_a_client_with_the_clusters_certificate_gets_in(cluster, tls, tmp_path, monkeypatch):
    monkeypatch.setattr("fuzz.workers.cluster._CONNECT_SECONDS", 1.0)
    assert Path(tls[f"{TLS}CLIENT__KEY"]).stat().st_mode & 0o777 == 0o600
    other = set_tls_up(tmp_path)
    ca, certificate = f"{TLS}CA_FILE", f"{TLS}CLIENT__CERT"
    for variables, cause in [
        ({**tls, certificate: "None"}, "no CA or no certificate is set"),
        ({**tls, ca: "None"}, "no CA or no certificate is set"),
        ({**tls, certificate: str(tmp_path / "absent")}, "No such file"),
        # We refuse the scheduler, and then it refuses us. Dask's words for these depend on timing.
        ({**tls, ca: other[ca]}, ""),
        ({**other, ca: tls[ca]}, ""),
    ]:
        with configured(variables):
            line = refusal(cluster.address)
        assert cause in line and "a certificate from that CA" in line


@pytest.fixture
def client(monkeypatch):
    """A stand-in for `distributed.Client`. Names are looked up in a table, so no query leaves the machine."""
    names = {"home.test": ["127.0.0.1", "::1"], "mixed.test": ["127.0.0.1", "192.0.2.1"]}
    real = socket.getaddrinfo

    def resolve(host, port):
        return [
            each for ip in names.get(host, [host]) for each in real(ip, port, flags=socket.AI_NUMERICHOST)
        ]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(distributed, "Client", Mock())
    return distributed.Client


@pytest.mark.parametrize(
    "address",
    [
        *("tcp://192.0.2.1:8786", "192.0.2.1:8786", "tcp://[2001:db8::1]:8786"),
        *("tcp://0.0.0.0:8786", "tcp://[::]:8786", "tcp://:8786", "tcp://[::1", ""),
        *("tcp://mixed.test:8786", "tcp://unknown.test:8786"),
        *(f"{scheme}://127.0.0.1:8786" for scheme in ("inproc", "ws", "wss", "ucx")),
    ],
)
def test_an_address_that_is_neither_tls_nor_loopback_is_refused_before_connecting(client, address):
    assert "start the cluster with TLS" in refusal(address)
    client.assert_not_called()


@pytest.mark.parametrize(
    "address",
    ["tcp://127.0.0.1:8786", "127.0.0.2:8786", "[::1]:8786", "home.test:8786", "tls://192.0.2.1:8786"],
)
def test_tls_and_loopback_are_tried(client, address):
    client.side_effect = OSError("tried")
    assert "(tried)" in refusal(address)


@pytest.mark.parametrize(
    ("listeners", "workers", "exposed"),
    [
        (["tcp://0.0.0.0:1"], {}, "tcp://0.0.0.0:1"),
        (["tls://192.0.2.1:1", "tcp://192.0.2.1:2"], {}, "tcp://192.0.2.1:2"),
        (["tcp://127.0.0.1:1"], {"tcp://192.0.2.1:3": 1}, "tcp://192.0.2.1:3"),
    ],
)
def test_a_cluster_that_is_open_elsewhere_is_given_no_task(client, listeners, workers, exposed):
    scheduler = SimpleNamespace(listeners=[SimpleNamespace(listen_address=each) for each in listeners])
    client().run_on_scheduler = lambda function, **_: function(dask_scheduler=scheduler)
    client().nthreads.return_value = workers
    assert f"at '{exposed}' is neither" in refusal("tcp://127.0.0.1:1")
    client().submit.assert_not_called()
    client().close.assert_called_once()


def test_a_worker_that_announces_loopback_but_listens_everywhere_stops_the_run(client, monkeypatch):
    def submit(function, *arguments, **_):
        future = Mock(result=lambda seconds: function(*arguments))
        future.add_done_callback = lambda callback: callback(future)
        return future

    monkeypatch.setattr(distributed, "get_worker", lambda: SimpleNamespace(listen_address="tcp://0.0.0.0:2"))
    client.return_value = Mock(
        status="running",
        submit=submit,
        run_on_scheduler=Mock(return_value=["tcp://127.0.0.1:1"]),
        nthreads=Mock(return_value={"tcp://127.0.0.1:2": 1}),
    )
    assert "a worker at 'tcp://0.0.0.0:2' is neither" in refusal("tcp://127.0.0.1:1")


def test_a_scheduler_that_cannot_say_where_it_listens_is_refused(client):
    client().run_on_scheduler.side_effect = ModuleNotFoundError("No module named 'fuzz'")
    assert "restart it with this uirfuzz" in refusal("tcp://127.0.0.1:1")


@pytest.mark.parametrize(
    ("scheme", "cause"), [("tcp", "cannot reach a scheduler"), ("tls", "no certificate")]
)
@pytest.mark.slow
def test_an_address_without_a_scheduler_or_a_certificate_gets_one_line(tmp_path, scheme, cause):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        flags = ("--week=1", f"--scheduler={scheme}://127.0.0.1:{reserved.getsockname()[1]}")
        with running(tmp_path, "fuzz", "campaign", *flags, stream=subprocess.PIPE) as campaign:
            (line,) = campaign.communicate(timeout=120)[1].splitlines()
    assert campaign.returncode == 2 and cause in line


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "fuzz.workers.cluster", raising=False)
    with pytest.raises(SetupError, match=r"uirfuzz\[cluster\]"):
        open_cluster("unused", None, None, print)
