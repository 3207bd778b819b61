import os
import pickle
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fuzz.errors import SetupError
from fuzz.process import Limits, Sandbox, grants, scratch_dir
from fuzz.process.sandbox import Unconfinable

if sys.platform == "win32":
    pytest.skip("Windows cannot confine", allow_module_level=True)
from fuzz.process.posix import child, landlock, seatbelt

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it tests Landlock and seccomp")


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "secret").write_text("hush")
    return tmp_path / "own"


def confined(own, allow=(), **more):
    return replace(Sandbox().cleaned((), allow, None), folder=own, **more).confined()


def run(sandbox, *argv):
    with scratch_dir() as scratch:
        return sandbox.run(argv, Limits(), scratch, cwd=sandbox.folder)


def works(sandbox, line):
    return run(sandbox, "sh", "-c", line).code == 0


def test_a_command_reaches_its_own_folder_and_nothing_beside_it(confinement, own):
    sandbox = pickle.loads(pickle.dumps(confined(own)))
    assert works(sandbox, "mkdir d && echo a > a && mv a d && chmod +x d/a && mktemp && echo > /dev/null")
    for line in (
        "cat ../secret",
        "ls ..",
        "echo > ../new",
        "rm ../secret",
        "ln ../secret s",
        "ls /tmp /dev/shm",
    ):
        assert not works(sandbox, line), line
    assert not works(sandbox, f"cat /proc/{os.getpid()}/environ")
    assert run(sandbox, "sh", "-c", "kill -SEGV $$").code == -11
    assert (own.parent / "secret").read_text() == "hush"


def test_allow_grants_reading_only(confinement, own):
    sandbox = confined(own, [own.parent / "secret"])
    assert works(sandbox, "cat ../secret") and not works(sandbox, "echo > ../secret")


def test_a_command_cannot_lock_others_out_of_their_files(confinement, own):
    before = (own.parent / "secret").stat().st_mode
    works(confined(own), "chmod 0 ../secret; chmod 4755 ../secret")
    assert (own.parent / "secret").stat().st_mode == before


def test_what_is_read_only_stays_so_inside_its_own_folder(confinement, own):
    for name in ("findings", "src"):
        (own / name).mkdir()
    (own / "link").symlink_to(own.parent)
    sandbox = confined(own, read_only=(own / "findings",))
    assert works(sandbox, "ls . findings && echo > src/a")
    assert not any(works(sandbox, line) for line in ("echo > findings/a", "mv findings f", "echo > link/a"))


@on_linux
@pytest.mark.parametrize("version", [3, 6, 9])
def test_each_version_of_landlock_closes_sockets_and_claims_only_what_it_does(
    confinement, own, monkeypatch, version
):
    if landlock.version() < version:
        pytest.skip("this kernel's Landlock is older")
    monkeypatch.setattr(landlock, "version", lambda: version)
    monkeypatch.chdir(own.parent)
    sandbox = confined(own)
    assert ("signals" in str(sandbox)) == (version >= 6)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("listener")
        listener.listen()
        connects = (
            sys.executable,
            "-Sc",
            "import socket; socket.socket(socket.AF_UNIX).connect('../listener')",
        )
        assert run(replace(sandbox, has_network=True), *connects).code == 1
        assert run(replace(sandbox, denied=frozenset()), *connects).code == 0


@on_linux
def test_a_kernel_that_cannot_guard_truncation_does_not_confine(own, monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 2)
    with pytest.raises(Unconfinable, match=r"Linux 6\.2"):
        confined(own)


def test_toolchains_in_the_home_folder_are_granted_without_what_lies_beside_them(own, tmp_path, monkeypatch):
    home = tmp_path / "home"
    tools = [".cargo/bin/a", ".opam/5/lib/a", ".local/share/uv/python/a", ".sdkman/candidates/a", "bin/a"]
    secrets = [
        ".cargo/credentials.toml",
        ".local/share/uv/credentials/a",
        ".ssh/id",
        "share/a",
        "notes/a",
        "a",
    ]
    for path in (home / name for name in (*tools, *secrets, ".local/bin/a")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (own / "bin").symlink_to(home / ".ssh")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / "notes")
    for name in grants.TOOLCHAIN_HOMES:
        monkeypatch.delenv(name, raising=False)
    path = [
        ".",
        "",
        home,
        own / "bin",
        *(home / name for name in (".cargo/bin", ".local/bin", "bin", "notes")),
    ]
    granted = grants.toolchains((), os.pathsep.join(map(str, path)), (own,))
    assert [name for name in (*tools, *secrets) if grants.lies_in(home / name, granted)] == tools


def test_a_checkout_that_holds_the_class_still_lends_its_packages(confinement, own):
    root = grants.PACKAGES[0].parent
    sandbox = confined(own, private=(root / "class",))
    assert run(sandbox, sys.executable, "-c", "import fuzz.errors").code == 0
    assert not works(sandbox, f"ls '{root}'")


@pytest.mark.parametrize(
    ("said", "named"),
    [
        ("cat: ../secret: Permission denied", "denied ../secret: --allow"),
        ("PermissionError: [Errno 13] Permission denied: '/a b/c'", "denied /a b/c: --allow"),
        (
            "error: cannot make `/usr/lib/x`\n\nCaused by:\n  Permission denied",
            "/usr/lib/x: only --no-confine",
        ),
        ("java.nio.file.AccessDeniedException: /a/b", "denied /a/b:"),
        ("OSError: [Errno 100] Network is down", "--build-network"),
        ("Permission denied", None),
        ("/bin/sh: 1: ./mlc: Permission denied", None),
        ("/bin/sh: 1: cannot create out: Permission denied", None),
        ("cat: ../secret: No such file", None),
        ("/\0: Permission denied", None),
    ],
)
def test_a_denial_is_named_only_if_it_is_one(own, said, named):
    denial = Sandbox(env=(), folder=own, denied=frozenset({"reading"})).denial(said)
    assert denial is None if named is None else named in denial
    assert Sandbox().denial(said) is None


def test_removing_scratch_follows_no_link(tmp_path):
    (tmp_path / "kept").touch(0o400)
    with scratch_dir() as folder:
        (folder / "locked").mkdir()
        (folder / "locked" / "link").symlink_to(tmp_path / "kept")
        (folder / "locked").chmod(0o500)
    assert not folder.exists() and (tmp_path / "kept").stat().st_mode & 0o777 == 0o400


@pytest.fixture
def mac(script, monkeypatch, tmp_path):
    """A stand-in for `sandbox-exec`, which notes its arguments and then does `action` with the command."""

    def install(action):
        body = (
            f'printf "%s\\0" "$@" > "{tmp_path}/words"; while [ "$1" != -- ]; do shift; done; shift; {action}'
        )
        monkeypatch.setattr(seatbelt, "PROGRAM", str(script(body, "sandbox-exec")))
        monkeypatch.setattr(child, "CONFINER", seatbelt)

    return install


def test_on_macos_the_profile_denies_by_default_and_takes_paths_as_parameters(mac, tmp_path):
    (own := tmp_path / 'a")(allow default').mkdir()
    mac("echo reading writing TCP UDP")
    sandbox = confined(own)
    assert "signals" not in str(sandbox)
    for has_network in (False, True):
        run(replace(sandbox, has_network=has_network), "true", "-x")
        flag, profile, *rest = (tmp_path / "words").read_text().split("\0")
        assert (
            flag == "-p"
            and profile.startswith("(version 1)\n(deny default)\n")
            and rest[-4:-1] == ["--", "true", "-x"]
        )
        assert "allow default" not in profile and ("network" in profile) == has_network
        assert profile.count("(") == profile.count(")")
    paths = dict(word[2:].split("=", 1) for word in rest[:-4])
    written = [Path(paths[line.split('"')[1]]) for line in profile.splitlines() if "file-write*" in line]
    assert [path for path in written if tmp_path in (path, *path.parents)] == [own]


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ('exec "$@"', "was not denied TCP, UDP, reading, writing"),
        ("echo no nesting >&2; exit 71", "no nesting"),
    ],
)
def test_the_probe_refuses_a_sandbox_that_does_not_hold(mac, own, action, complaint):
    mac(action)
    with pytest.raises(Unconfinable, match=complaint):
        confined(own)


def test_the_home_folder_is_never_a_commands_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with pytest.raises(SetupError, match="home lies in"):
        confined(tmp_path)
