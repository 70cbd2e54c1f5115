"""Settings that suit a process which does one run and ends. A caller's Python is left alone."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from pathlib import Path

from er_ml import mlflow_child
lazy from er_ml.store.database import home_folder
lazy from er_ml.workflow import load_workflow

# Libraries import these if they can, which takes a second, and a run uses none of them.
UNUSED = ("pandas", "sklearn", "matplotlib")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
HEAP = {M_TRIM_THRESHOLD: 1 << 30, M_MMAP_THRESHOLD: 1 << 25, M_ARENA_MAX: 1}


class _WithoutUnused:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in UNUSED:
            raise ModuleNotFoundError(f"a run does not load {name}", name=name)


def _share_one_heap() -> None:
    """Let each library and thread reuse what another has freed. It saves a fifth of the memory."""
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for option, value in HEAP.items():
            ctypes.CDLL(None).mallopt(option, value)


def prepare_for_run(workflow: str, *, retrain: bool, named_model: bool, engine: str | None) -> None:
    if retrain or named_model or not (home_folder() / "store.db").exists():
        mlflow_child.start_early()
    # Collecting after every 700 new objects takes a fifth of the time that imports do.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _share_one_heap()
    if not Path(workflow).is_file():
        return
    settings = load_workflow(workflow)
    matching = settings.matching
    if matching.technique == "rules":
        mlflow_child.dismiss()
    own_code = matching.classifier or any(a.clean or a.forms for a in settings.attributes.values())
    on_spark = (engine or settings.compute.engine) == "spark"
    if not (own_code or on_spark or named_model or matching.model_version):
        sys.meta_path.insert(0, _WithoutUnused())
