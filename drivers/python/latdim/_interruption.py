"""Raises KeyboardInterrupt inside a plugin's long call, once the host has cancelled its task.

Python delivers signals only to the main thread, and plugins run on the host's threads.
"""

import ctypes
import os
import threading
import time
from collections.abc import Callable
from typing import Any

POLL_SECONDS = 0.1


def _set_async_exception(thread_id: int, exception: type[BaseException] | None) -> None:
    """None withdraws an exception that the thread has not raised yet."""
    argument = None if exception is None else ctypes.py_object(exception)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), argument)


class Watchdog:
    def __init__(self) -> None:
        self._reset_state()
        os.register_at_fork(after_in_child=self._reset_state)

    def _reset_state(self) -> None:
        self._lock = threading.Lock()
        self._calls: dict[int, Callable[[], bool]] = {}
        self._is_polling = False

    def _poll_calls(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            with self._lock:
                self._is_polling = bool(self._calls)
                if not self._is_polling:
                    return
                for thread_id, is_cancelled in list(self._calls.items()):
                    if is_cancelled():
                        # Each call gets one exception, so none can arrive in its error handling.
                        del self._calls[thread_id]
                        _set_async_exception(thread_id, KeyboardInterrupt)

    def run_interruptibly(
        self, is_cancelled: Callable[[], bool], function: Callable[..., Any], *arguments: Any
    ) -> Any:
        """Returns `function(*arguments)`. `is_cancelled` is polled only during that call."""
        thread_id = threading.get_ident()
        try:
            with self._lock:
                self._calls[thread_id] = is_cancelled
                if not self._is_polling:
                    threading.Thread(target=self._poll_calls, daemon=True).start()
                    self._is_polling = True
            return function(*arguments)
        finally:
            with self._lock:
                if self._calls.pop(thread_id, None) is None:
                    _set_async_exception(thread_id, None)


watchdog = Watchdog()
