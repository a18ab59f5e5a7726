from typing import Any

from distributed import WorkerPlugin

from . import _core, _worker


class SharedDataset(WorkerPlugin):
    """Dask sends this once to every worker, and to each that joins or restarts later."""

    def __init__(self, name: str, data: "_core.PackedDataset") -> None:
        self.name = name
        self.data = data

    def setup(self, worker: Any) -> None:
        _worker.shared_datasets[self.name] = self.data

    def teardown(self, worker: Any) -> None:
        _worker.shared_datasets.pop(self.name, None)
        _worker.get_worker.cache_clear()
