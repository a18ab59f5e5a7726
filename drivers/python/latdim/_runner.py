"""Runs a task on its own thread, so that the calling thread can show progress and handle Ctrl-C."""

import functools
import json
import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from . import _core
from ._data import prepare_input
from ._options import Options, dump_json, format_invocation
from ._plugins import export_plugins
from ._types import Data, Json, Progress

T = TypeVar("T")

POLL_SECONDS = 0.1
BAR_DELAY_SECONDS = 0.5
CANCEL_WAIT_SECONDS = 0.5
BAR_WIDTH = 24

logger = logging.getLogger("latdim")


class ProgressBar:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._start_time = time.monotonic()
        self._line_width = 0

    def update(self, done: int, total: int, unit: str = "fits") -> None:
        seconds = time.monotonic() - self._start_time
        if callable(self._progress):
            self._progress(done, total)
        elif total and seconds >= BAR_DELAY_SECONDS and self._is_enabled():
            filled = "#" * (BAR_WIDTH * done // total)
            self._write_line(f"[{filled:<{BAR_WIDTH}}] {done}/{total} {unit}, {seconds:.0f} s")

    def clear(self) -> None:
        if self._line_width:
            self._write_line("")
            print(end="\r", file=sys.stderr, flush=True)

    def _is_enabled(self) -> bool:
        if self._progress is not None:
            return bool(self._progress)
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    def _write_line(self, line: str) -> None:
        print(f"\r{line:<{self._line_width}}", end="", file=sys.stderr, flush=True)
        self._line_width = len(line)


def create_task(
    command: str, options: Options, invocation: str = "", plugin_file: str = ""
) -> _core.Task:
    """The key "plugins" of `options` lists the plugin objects that the other keys name."""
    options = dict(options)
    given = options.pop("plugins", ())
    task = _core.Task()
    task.configure(command, dump_json(options), invocation)
    task.set_plugin_path(plugin_file)
    task.load_plugins(functools.partial(export_plugins, given))
    return task


def create_data_task(
    command: str,
    data: Data,
    options: Options,
    preparation: Json | None = None,
    plugin_file: str = "",
) -> _core.Task:
    """`preparation` is that of the model, if any, with which the task will read `data`."""
    data_input, read_options = prepare_input(data, options, preparation)
    task = create_task(command, read_options, format_invocation(command, options), plugin_file)
    task.set_data(data_input)
    return task


def run_in_thread(
    task: _core.Task,
    function: Callable[[], T],
    progress: Progress = False,
    handle_partial: Callable[[T], object] | None = None,
) -> T:
    """Calls `function`, which runs `task`. `handle_partial` gets any result after Ctrl-C."""
    future: Future[T] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    bar = ProgressBar(progress)
    try:
        threading.Thread(target=run_function, name="latdim").start()
        while True:
            finished = wait([future], POLL_SECONDS).done
            for message in json.loads(task.take_messages()):
                bar.clear()
                logger.warning(message)
            bar.update(*task.get_progress())
            if finished:
                return future.result()
    except BaseException as error:
        task.cancel()
        bar.clear()
        if not isinstance(error, KeyboardInterrupt):
            handle_partial = None
        # Reading a file cannot be cancelled, so the wait is unlimited only once fits have begun.
        fits_planned = task.get_progress()[1] > 0
        wait([future], None if handle_partial and fits_planned else CANCEL_WAIT_SECONDS)
        if handle_partial and future.done() and not future.exception():
            handle_partial(future.result())
        raise
    finally:
        bar.clear()
