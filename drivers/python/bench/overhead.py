"""Measures what a call from Python adds to the engine's own time, and the latency of Ctrl-C."""

import os
import signal
import statistics
import threading
import time
from typing import Any

import latdim
import numpy as np
import pandas as pd


def measure_overhead(y: Any, **options: Any) -> tuple[float, float]:
    """The median milliseconds in the engine and outside it, up to the reading of `dim`."""
    engine, overhead = [], []
    for _ in range(50):
        start_time = time.perf_counter()
        selection = latdim.select(y, **options)
        _ = selection.dim
        total = time.perf_counter() - start_time
        engine.append(selection["run"]["seconds"])
        overhead.append(total - engine[-1])
    return 1000 * statistics.median(engine), 1000 * statistics.median(overhead)


def measure_interrupt_latency(y: Any) -> float:
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    start_time = time.perf_counter()
    try:
        latdim.select(y, model="gaussian-lds", dims=(10, 20), tol=0, progress=False)
    except KeyboardInterrupt:
        return time.perf_counter() - start_time - 1
    raise SystemExit("the run ended before it was interrupted")


def main() -> None:
    random = np.random.default_rng(0)
    y = random.standard_normal((1000, 2)) @ random.standard_normal((2, 8))
    y += random.standard_normal(y.shape)
    cases: dict[str, tuple[Any, dict[str, Any]]] = {
        "no options": (y[:300, :4], {}),
        "three options": (y, {"model": "ppca", "dims": (0, 5), "by": "bic"}),
        "through the readers": (y, {"model": "ppca", "columns": "1:6"}),
        "counts": (random.poisson(0.5, y.shape).astype(float), {"model": "ppca"}),
        "a list of trials": ([y[:400], y[400:]], {"model": "ppca"}),
        "a DataFrame": (pd.DataFrame(y, columns=list("abcdefgh")), {"model": "ppca"}),
    }
    for name, (data, options) in cases.items():
        engine, overhead = measure_overhead(data, **options)
        print(f"{name}: the engine takes {engine:.2f} ms, and Python adds {overhead:.2f} ms")
    latency = measure_interrupt_latency(random.standard_normal((100_000, 30)))
    print(f"Ctrl-C stops a run in {latency:.2f} s")


if __name__ == "__main__":
    main()
