"""Confinement on macOS, by `sandbox-exec`."""

from collections.abc import Sequence
from subprocess import Popen

from fuzz.process.grants import Grants, Starter

NAME = "sandbox-exec"
PROGRAM = "/usr/bin/sandbox-exec"

_PROFILE = """(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))"""
_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))"""
_READ = "file-read* file-map-executable"


def start(popen: Starter, argv: Sequence[str], grants: Grants) -> Popen[bytes]:
    """Paths are passed as parameters, so that no folder's name can be read as a rule."""
    rules = [(_READ, "subpath", path) for path in grants.readable]
    rules += [(f"{_READ} file-write* file-link", "subpath", path) for path in grants.writable]
    rules += [("file-read-data", "literal", path) for path in grants.listable]
    lines = [f'(allow {rights} ({reach} (param "P{at}")))' for at, (rights, reach, _) in enumerate(rules)]
    parameters = [f"-DP{at}={path}" for at, (_, _, path) in enumerate(rules)]
    profile = "\n".join([_PROFILE, *lines, *[_NETWORK] * grants.has_network])
    return popen([PROGRAM, "-p", profile, *parameters, "--", *argv])
