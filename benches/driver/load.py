"""Load from h2load."""

import re
from dataclasses import dataclass
from pathlib import Path

from .lab import Lab
from .report import BenchmarkError, percentile


@dataclass(frozen=True)
class Load:
    url: str
    body: Path

    def rate(self, lab: Lab, seconds: int) -> float:
        """Reviews a second, on 16 connections."""
        return self._run(lab, seconds, ["--clients=16"])

    def p99(self, lab: Lab, seconds: int) -> float:
        """Microseconds, on one connection."""
        log = lab.folder / "requests.tsv"
        log.unlink(missing_ok=True)
        self._run(lab, seconds, ["--clients=1", f"--log-file={log}"])
        return percentile([float(line.split()[2]) for line in log.read_text().splitlines()], 0.99)

    def _run(self, lab: Lab, seconds: int, flags: list[str]) -> float:
        bounded = ["timeout", "--kill-after=2", str(seconds + 15), "h2load", f"--duration={seconds}"]
        request = ["--h1", f"--data={self.body}", "--header=content-type: application/json", self.url]
        output = lab.start("h2load", [*bounded, *flags, *request]).finish(seconds + 20)
        rate = re.search(r"finished in .*?, ([\d.]+) req/s", output)
        is_clean = re.search(
            r" 0 failed, 0 errored, 0 timeout\nstatus codes: [1-9]\d* 2xx, 0 3xx, 0 4xx, 0 5xx", output
        )
        if not (rate and is_clean):
            raise BenchmarkError(f"requests to {self.url} failed:\n{output}")
        return float(rate[1])
