"""`fuzz campaign`: a coordinator deals units of programs to workers, and triages the failures they send.

Start with coordinator.py, then unit.py for what a worker does, and triage.py for what becomes of a failure.
"""

from contextlib import AbstractContextManager, closing

from fuzz.workers import LocalPool


def early_pool(jobs: int | None) -> AbstractContextManager[LocalPool]:
    """Workers for a campaign.

    They load their code while the caller loads its own and the doctor is at work.
    """
    return closing(
        LocalPool(jobs, preload=("fuzz.campaign.unit", "fuzz.generate.batches", "fuzz.findings.confirm"))
    )
