"""Figures, their targets, and the table that shows them."""

import math
import os
import platform
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path


class BenchmarkError(Exception):
    """A wrong answer, or anything else that makes a suite's figures worthless."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise BenchmarkError(otherwise)


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def percentile(samples: Sequence[float], share: float) -> float:
    expect(samples, "nothing was measured")
    return sorted(samples)[math.ceil(len(samples) * share) - 1]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, load included"


def amount(value: float, unit: str = "") -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + (f" {unit}" if unit else "")


class Table:
    def __init__(self) -> None:
        self.is_met = True
        self._rows = [("Measure", "Figure", "Target", "Result")]
        self._failure = ""

    def note(self, measure: str, figure: str) -> None:
        self._rows.append((measure, figure, "", ""))

    def compare(self, measure: str, figure: str, target: str, is_met: bool) -> None:
        self._rows.append((measure, figure, target, "met" if is_met else "**missed**"))
        self.is_met &= is_met

    def at_most(self, measure: str, value: float, limit: float, unit: str = "") -> None:
        self.compare(measure, amount(value, unit), f"at most {amount(limit, unit)}", value <= limit)

    def at_least(self, measure: str, value: float, limit: float, unit: str = "") -> None:
        self.compare(measure, amount(value, unit), f"at least {amount(limit, unit)}", value >= limit)

    def fail(self, reason: str) -> None:
        self.is_met, self._failure = False, f"\n\n**Failed:** {reason}"

    def render(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self._rows, strict=True)]
        rows = [self._rows[0], ["-" * width for width in widths], *self._rows[1:]]
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows) + self._failure
