"""Time and memory of `usher audit` on a dump of 5,000 nodes and 150,000 pods."""

import json
import os
import time

from .. import dump, objects
from ..lab import Lab
from ..processes import wait_until
from ..report import Table, amount, expect, progress

# For each pod, against the smaller dump. Quadratic growth would give 2 and 10.
LINEAR = 1.5


def measure(lab: Lab, tenants: int) -> tuple[float, float, float]:
    """Returns seconds, peak MiB and the dump's MiB."""
    path = lab.folder / "dump.json"
    dump.write(path, tenants)
    started, peaks = time.monotonic(), [0.0]
    audit = lab.start("audit", [os.environ["USHER_BINARY"], "audit", f"--from={path}", "--output=json"])

    # The peak that wait4 reports would include this process's own, from before the exec.
    def has_ended() -> bool:
        peaks.append(audit.peak_mib())
        return audit.exit_status() is not None

    wait_until(has_ended, "the audit to end", 300, 0.005)
    seconds = time.monotonic() - started
    expect(audit.exit_status() == 1, f"the audit ended with status {audit.exit_status()}: {audit.last_words()}")
    findings = json.loads(audit.output.read_bytes())["findings"]
    offenders = dump.offending_namespaces(tenants)
    false_alarms = [finding for finding in findings if finding.get("namespace") not in offenders]
    expect(not false_alarms, f"the audit found fault with what is in order: {false_alarms!s:.500}")
    found = {finding["namespace"] for finding in findings if finding["code"] == "broad-toleration"}
    expect(found == offenders, f"the audit missed {len(offenders - found)} workloads with a keyless toleration")
    return seconds, max(peaks), path.stat().st_size / (1 << 20)


def run(lab: Lab, table: Table) -> None:
    full = objects.tenants_at(lab.settings.size)
    costs = {}
    for share, tenants in {"a tenth": full // 10, "half": full // 2, "all": full}.items():
        pods = tenants * objects.NAMESPACES_EACH * dump.REPLICAS
        name = f"{tenants * objects.NODES_EACH:,} nodes and {pods:,} pods"
        progress(name)
        seconds, peak, size = measure(lab, tenants)
        table.at_most(f"{name}, in {amount(size, 'MiB')}: time", seconds, 20, "s")
        table.at_most(f"{name}: peak resident memory", peak, 1024, "MiB")
        costs[share] = (seconds / pods, peak / pods)
    whole = costs.pop("all")
    for share, cost in costs.items():
        for what, ours, theirs in zip(("Time", "Memory"), whole, cost, strict=True):
            table.at_most(f"{what} for each pod, all against {share}", ours / theirs, LINEAR, "times")
