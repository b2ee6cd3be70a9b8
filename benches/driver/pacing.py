"""Work at a steady rate."""

import threading
import time
from collections.abc import Iterator


def ticks(per_second: float, seconds: float, stop: threading.Event | None = None) -> Iterator[int]:
    """Counts from zero. If the work falls behind, there are fewer ticks, never a longer run."""
    started, tick, stop = time.monotonic(), 0, stop or threading.Event()
    while time.monotonic() - started < seconds:
        yield tick
        tick += 1
        if stop.wait(max(0, started + tick / per_second - time.monotonic())):
            return
