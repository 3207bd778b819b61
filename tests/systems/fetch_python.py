"""Usage: fetch_python.py FOLDER VERSIONS [PLATFORM]. Installs conda-forge's newest Python among VERSIONS."""

import asyncio
import sys

import rattler


async def fetch(folder, versions, platform=None):
    system = [] if platform else rattler.VirtualPackage.detect()
    platform = rattler.Platform(platform) if platform else rattler.Platform.current()
    packages = await rattler.solve(
        ["conda-forge"], [f"python {versions}"], platforms=[platform, "noarch"], virtual_packages=system
    )
    await rattler.install(packages, folder, platform=platform, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(*sys.argv[1:]))
