"""Settings of the Python interpreter that suit all our processes."""

import gc
import os


def tune_interpreter() -> None:
    # One pool of threads for each of many short processes costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and graphs make many objects and little cyclic garbage.
    gc.set_threshold(100_000, 5, 5)
