from importlib import import_module

import pytest

from fuzz.prover import Prover


@pytest.fixture
def prover():
    """A new one for each test, since what Z3 settles within its limit depends on what it has seen before."""
    # Loaded here once, and not by each prover's worker.
    import_module("z3")
    with Prover() as fresh:
        yield fresh
