"""Runs single fits in a worker process of a cluster."""

import atexit
import functools
import os
import pickle
import threading
from pathlib import Path

from . import _core
from ._errors import Error
from ._plugins import export_plugins

shared_datasets: dict[str, "_core.PackedDataset"] = {}
"""The data sets that Dask has sent to this process, by key."""

_worker_lock = threading.Lock()


@functools.lru_cache(maxsize=1)
def _read_dataset(path: str) -> "_core.PackedDataset":
    try:
        data: _core.PackedDataset = pickle.loads(Path(path).read_bytes())
    except FileNotFoundError as error:
        raise Error(f"a worker cannot read {path}; set TMPDIR to a shared directory") from error
    return data


@functools.lru_cache(maxsize=8)
def get_worker(
    data_key: str, problem: bytes, plugin_paths: tuple[str, ...], pickled_plugins: bytes
) -> _core.Worker:
    """`data_key` is a key of `shared_datasets`, or the path of a pickled data set."""
    data = shared_datasets.get(data_key) or _read_dataset(data_key)
    plugins = export_plugins(pickle.loads(pickled_plugins), list(map(os.fsencode, plugin_paths)))
    return _core.Worker(data, problem, list(plugin_paths), plugins)


# A worker calls its plugin when it is freed, which must happen before the interpreter shuts down.
atexit.register(get_worker.cache_clear)


def run_fit(
    data_key: str, problem: bytes, plugin_paths: tuple[str, ...], pickled_plugins: bytes, fit: bytes
) -> bytes:
    with _worker_lock:
        worker = get_worker(data_key, problem, plugin_paths, pickled_plugins)
    return worker.run_fit(fit)
