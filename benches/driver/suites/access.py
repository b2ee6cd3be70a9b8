"""`usher access` and its diff on 1,000 pools or partitions and 10,000 namespaces."""

import json
from collections.abc import Callable, Iterator

from .. import objects
from ..client import Json
from ..commands import run_usher
from ..lab import Lab
from ..report import Table, amount, expect, progress

GPU = "nvidia.com/gpu"


def _resource(kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": "kube-usher.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def _pool(name: str, taint: str, more: Json) -> Json:
    spec = {"taints": [{"key": taint, "effect": "NoSchedule"}], "nodeSelector": {"matchLabels": {"kind": name}}}
    return _resource("PlacementPool", name, spec | more)


def _own_pools(tenants: int) -> Iterator[Json]:
    yield from objects.tenancy(tenants)
    yield from (objects.node(number) for number in range(tenants * objects.NODES_EACH))


def _shared_pools(tenants: int) -> Iterator[Json]:
    yield from _own_pools(tenants)
    yield _pool("gpu", GPU, {"reservedFor": {"resources": [GPU]}})
    yield _pool("spot", "spot", {})
    yield _resource("PlacementPolicy", "shared", {"pools": [{"name": "gpu"}, {"name": "spot", "optIn": True}]})


def _partitions(tenants: int) -> Iterator[Json]:
    yield from (each for each in objects.tenancy(tenants) if each["kind"] == "Namespace")
    yield _pool("teams", "team", {"partition": {"nodeLabel": "team", "taint": "team"}})
    entry = {"name": "teams", "partitionFrom": {"namespaceLabel": "kubernetes.io/metadata.name"}}
    yield _resource("PlacementPolicy", "teams", {"pools": [entry]})


SHAPES: dict[str, Callable[[int], Iterator[Json]]] = {
    "a pool for each team": _own_pools,
    "with GPUs and spot for all": _shared_pools,
    "a partition for each namespace": _partitions,
}


def run(lab: Lab, table: Table) -> None:
    full = objects.tenants_at(lab.settings.size)
    exemption = _resource("PlacementPolicy", "new", {"match": {"namespaces": ["new"]}, "exempt": True})
    change = lab.write_json("change.json", exemption)
    for shape, make in SHAPES.items():
        progress(shape)
        small, large = (
            lab.write_json(f"{tenants}.json", {"apiVersion": "v1", "kind": "List", "items": list(make(tenants))})
            for tenants in (full // 10, full)
        )
        for name, key in (("access", "access"), ("the diff", "gained")):
            runs = []
            for path in (small, large):
                diff = [f"--with={change}", f"--against={path}"] if key == "gained" else []
                arguments = ["access", f"--from={path}", "--output=json", *diff]
                tries = [run_usher(lab, arguments, (int(key == "gained"),)) for _ in range(3)]
                runs.append(min(tries, key=lambda each: each.seconds))
            named = {row["namespace"] for row in json.loads(runs[1].output)[key]}
            expect(named == {"new"} if diff else len(named) > full * objects.NAMESPACES_EACH, f"{name} has wrong rows")
            table.at_most(f"{name}, {shape}: time", runs[1].seconds, 10, "s")
            table.at_most(f"{name}, {shape}: peak resident memory", runs[1].peak_mib, 1024, "MiB")
            tenth = amount(runs[0].seconds, "s")
            table.at_most(f"{name}, {shape}: against a tenth's {tenth}", runs[1].seconds / runs[0].seconds, 15, "times")
