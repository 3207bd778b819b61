import pytest

from fuzz.native import find_toolchain, strict_available


@pytest.fixture(scope="session")
def toolchain():
    return find_toolchain()


@pytest.fixture(scope="session")
def strict_toolchain(toolchain):
    if not strict_available(toolchain):
        pytest.skip("the sanitizer runtime is not installed")
    return toolchain
