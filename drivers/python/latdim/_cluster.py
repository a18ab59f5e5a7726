"""Submits work to a Dask client or another executor, which does the scheduling."""

import pickle
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from . import _core
from ._runner import POLL_SECONDS
from ._worker import run_fit

T = TypeVar("T")


def iterate_completed(
    futures: list[Future[T]], should_stop: Callable[[], object]
) -> Iterator[tuple[int, Future[T]]]:
    """Yields each future with its index as it completes. On exit it cancels those that remain."""
    pending = {future: index for index, future in enumerate(futures)}
    try:
        while pending and not should_stop():
            for future in wait(pending, POLL_SECONDS, FIRST_COMPLETED).done:
                yield pending.pop(future), future
    finally:
        for future in pending:
            future.cancel()


class Cluster(ExitStack):
    def __init__(self, executor: Any) -> None:
        super().__init__()
        distributed = sys.modules.get("distributed")
        self._client = (
            executor if distributed and isinstance(executor, distributed.Client) else None
        )
        self.executor: Executor = executor.get_executor(pure=False) if self._client else executor
        self._data_keys: dict[str, str] = {}
        self._data_lock = threading.Lock()
        if not self._client:
            # A pool that forks does so now, and not while the library's threads hold locks.
            self.executor.submit(int).result()

    def __enter__(self) -> Self:
        return self

    def _share_dataset(self, data: "_core.PackedDataset") -> str:
        """Makes `data` available to every worker, and returns the key by which they find it."""
        if self._client:
            from ._dask import SharedDataset

            plugin = SharedDataset(f"latdim-{uuid.uuid4().hex}", data)
            self._client.register_plugin(plugin)
            self.callback(self._client.unregister_worker_plugin, plugin.name)
            return plugin.name
        file = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="latdim-"))) / "data"
        file.write_bytes(pickle.dumps(data))
        return str(file)

    def run_batch(
        self,
        task: _core.Task,
        plugin_paths: list[str],
        pickled_plugins: bytes,
        batch: _core.FitBatch,
    ) -> None:
        data_hash = batch.get_data_hash()
        with self._data_lock:
            if data_hash not in self._data_keys:
                self._data_keys[data_hash] = self._share_dataset(batch.pack_data())
        shared = (
            self._data_keys[data_hash],
            batch.get_problem(),
            tuple(plugin_paths),
            pickled_plugins,
        )
        futures = [self.executor.submit(run_fit, *shared, fit) for fit in batch.get_fits()]
        for index, future in iterate_completed(futures, task.is_cancelled):
            batch.deliver_result(index, future.result())
