import pytest

from fuzz.prover import Prover


@pytest.fixture(scope="session")
def _shared_prover():
    with Prover() as prover:
        yield prover


@pytest.fixture
def prover(_shared_prover):
    """One for all tests, since each takes a fifth of a second to load Z3."""
    _shared_prover.take_stats()
    return _shared_prover
