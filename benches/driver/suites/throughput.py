"""Reviews a second, p99 and memory, beside OPA and a handler that does nothing."""

import os
from collections.abc import Callable
from statistics import median

from .. import objects, reviews, webhooks
from ..lab import SMALL_CLUSTER, Lab
from ..load import Load
from ..report import Table, amount, progress

PATHS = ("/mutate", "/validate")


def interleave(sides: dict[str, Load], rounds: int, measure: Callable[[Load], float]) -> dict[str, list[float]]:
    figures: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(rounds):
        progress(f"round {number + 1} of {rounds}")
        # There and back, so that a machine that speeds up or slows down favours no side.
        for name in reversed(sides) if number % 2 else sides:
            figures[name].append(measure(sides[name]))
    return figures


def ratio(figures: dict[str, list[float]], side: str, peer: str) -> float:
    """Within each round, since the machine changes more between rounds."""
    return median(ours / theirs for ours, theirs in zip(figures[side], figures[peer], strict=True))


def spread(figures: list[float]) -> str:
    return f"{amount(median(figures))} ({amount(min(figures))} to {amount(max(figures))})"


def run(lab: Lab, table: Table) -> None:
    rounds, seconds, tenants = lab.settings.rounds, lab.settings.seconds, objects.tenants_at(lab.settings.size)
    small = [f"--from={SMALL_CLUSTER}"]
    large = lab.write_json("large.json", {"apiVersion": "v1", "kind": "List", "items": list(objects.tenancy(tenants))})
    ushers = {
        "Usher": webhooks.start_usher(lab, "usher", small),
        "Usher, large cluster,": webhooks.start_usher(lab, "usher-large", [*small, f"--from={large}"]),
    }
    if static := os.environ.get("USHER_STATIC_BINARY"):
        ushers["Usher, static,"] = webhooks.start_usher(lab, "usher-static", small, static)
    for tenant in range(tenants - 3, tenants):
        webhooks.check_usher(
            ushers["Usher, large cluster,"], objects.namespace_name(tenant), objects.tenant_name(tenant)
        )

    opa = webhooks.start_opa(lab)
    sides = {
        "OPA": Load(opa.url("/"), reviews.REFERENCE),
        "floor": Load(webhooks.start_floor(lab).url("/mutate"), reviews.REFERENCE),
    }
    for name, usher in ushers.items():
        placed = lab.write_json(f"{usher.process.name}-placed.json", reviews.review_of(webhooks.check_usher(usher)))
        sides[f"{name} /mutate"] = Load(usher.url("/mutate"), reviews.REFERENCE)
        sides[f"{name} /validate"] = Load(usher.url("/validate"), placed)

    if rounds > 1:
        for load in sides.values():
            load.rate(lab, 1)
    rates = interleave(sides, rounds, lambda load: load.rate(lab, seconds))
    for name, figures in rates.items():
        table.note(f"{name}: reviews a second", spread(figures))
    for path in PATHS:
        side = f"Usher {path}"
        table.at_least(f"{path} against OPA", ratio(rates, side, "OPA"), 7, "times")
        table.at_least(f"{path} against the floor", ratio(rates, side, "floor"), 0.35)
        table.at_least(f"{path}, large cluster against small", ratio(rates, f"Usher, large cluster, {path}", side), 0.9)
        if static:
            table.note(f"{path}, static against ordinary", amount(ratio(rates, f"Usher, static, {path}", side)))

    single = {name: sides[name] for name in ("OPA", "Usher /mutate", "Usher /validate")}
    tails = interleave(single, rounds, lambda load: load.p99(lab, seconds))
    for name, figures in tails.items():
        table.note(f"{name}: p99 at one connection, µs", spread(figures))
    for path in PATHS:
        table.at_most(f"{path} p99 against OPA's", ratio(tails, f"Usher {path}", "OPA"), 0.2)

    table.at_most("Usher peak resident memory", ushers.pop("Usher").process.peak_mib(), 24, "MiB")
    for name, peer in (ushers | {"OPA": opa}).items():
        table.note(f"{name} peak resident memory", amount(peer.process.peak_mib(), "MiB"))
