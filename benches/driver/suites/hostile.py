"""Pods that are costly to decide on, in the large cluster: alone, and together with churn."""

import json
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from itertools import count, product

from .. import hostile_cases, objects, reviews, webhooks
from ..bystander import ordinary_reviews
from ..client import Client, Json
from ..control_plane import ControlPlane
from ..lab import Lab, encode
from ..pacing import ticks
from ..report import Table, amount, expect, percentile, progress
from ..webhooks import Webhook
from . import scale

SMALL = 62 << 10
LARGE = [size << 10 for size in (160, 400, 900, 2900)]
# Milliseconds of CPU.
SMALL_TARGET, LARGE_TARGET = 10, 250


def cpu_milliseconds(usher: Webhook, client: Client, path: str, body: bytes) -> tuple[float, Json]:
    before = usher.process.exact_cpu_seconds()
    response = reviews.response_in(client.send("POST", path, body).json())
    return 1000 * (usher.process.exact_cpu_seconds() - before), response


def costs(usher: Webhook, client: Client, namespace: str, pod: str) -> Iterator[tuple[float, int, str]]:
    """Of each call that the API server would make: milliseconds, bytes and the route."""
    body = hostile_cases.review(namespace, pod)
    cost, response = cpu_milliseconds(usher, client, "/mutate", body)
    yield cost, len(body), "/mutate"
    paths = ["/validate"]
    if "patch" in response:
        body = hostile_cases.review(
            namespace, encode(reviews.patched(json.loads(pod), reviews.patch_in(response))).decode()
        )
        paths.append("/mutate")
    for path in paths:
        yield cpu_milliseconds(usher, client, path, body)[0], len(body), path


def target_for(length: int) -> int:
    return SMALL_TARGET if length <= 64 << 10 else LARGE_TARGET


def measure_each(table: Table, usher: Webhook) -> None:
    """A busy host inflates CPU time for a while, so a review's three tries lie in separate passes."""
    cases = list(product(hostile_cases.PODS, [2 << 10, 16 << 10, SMALL, *LARGE], hostile_cases.NAMESPACES))
    pod_of_size = lru_cache(1)(hostile_cases.pod_of_size)
    least: dict[tuple[str, int, str], list[tuple[float, int, str]]] = {}
    with closing(usher.connect()) as client:
        for _ in range(3):
            for case in cases:
                name, size, namespace = case
                calls = list(costs(usher, client, namespace, pod_of_size(name, size)))
                least[case] = [min(tries) for tries in zip(calls, least.get(case, calls), strict=True)]
            cases = [case for case in cases if any(cost > target_for(length) / 2 for cost, length, _ in least[case])]
    for title, target in [("review up to 64 KiB", SMALL_TARGET), ("larger one", LARGE_TARGET)]:
        cost, what = max(
            (cost, f"{path} of {name}, {length >> 10} KiB, in namespace {namespace}")
            for (name, _, namespace), calls in least.items()
            for cost, length, path in calls
            if target_for(length) == target
        )
        table.at_most(f"CPU for the worst {title}: {what}", cost, target, "ms")


def measure_keyless(lab: Lab, table: Table, tenants: int) -> None:
    body = hostile_cases.review(
        objects.namespace_name(1), hostile_cases.repeat(hostile_cases.PODS["keyless tolerations"], 1400)
    )
    least = []
    for size in (10, tenants):
        state = lab.write_json("state.json", {"apiVersion": "v1", "kind": "List", "items": list(objects.tenancy(size))})
        usher = webhooks.start_usher(lab, "usher", [f"--from={state}"])
        with closing(usher.connect()) as client:
            both = (
                sum(cpu_milliseconds(usher, client, path, body)[0] for path in ("/mutate", "/validate"))
                for _ in range(50)
            )
            least.append(min(both))
        usher.process.stop()
    table.at_most(f"1,400 keyless tolerations with {tenants:,} pools, against 10", least[1] / least[0], 3, "times")


def measure_together(lab: Lab, table: Table, plane: ControlPlane, usher: Webhook, tenants: int) -> None:
    seconds, stop = 15 * lab.settings.seconds, threading.Event()

    def churn() -> None:
        with closing(plane.connect()) as client:
            for tick in ticks(scale.CHURN_A_SECOND, seconds):
                scale.relabel_node(client, tenants, tick)
                scale.edit_policy(client, tenants, tick)

    def send(size: int) -> int:
        pods = [hostile_cases.pod_of_size(name, size) for name in hostile_cases.PODS]
        cases = list(product(hostile_cases.NAMESPACES, pods, ("/mutate", "/validate")))
        with closing(usher.connect()) as client:
            for sent in count():
                namespace, pod, path = cases[sent * 7 % len(cases)]
                expect(client.send("POST", path, hostile_cases.review(namespace, pod)).status == 200, "no answer")
                if stop.is_set():
                    break
        return sent

    sizes = [SMALL, SMALL, *LARGE, *LARGE]
    with ordinary_reviews(usher) as tally, ThreadPoolExecutor(len(sizes)) as threads:
        senders = threads.map(send, sizes)
        try:
            churn()
        finally:
            stop.set()
        table.note(f"Hostile reviews from {len(sizes)} senders in {seconds} s of churn", amount(sum(senders)))
    expect(not tally.failures, f"ordinary reviews failed: {tally.failures}")
    table.at_most("p99 of ordinary reviews meanwhile", percentile(tally.milliseconds, 0.99), 50, "ms")
    table.at_most("Peak resident memory", usher.process.peak_mib(), 200, "MiB")


def run(lab: Lab, table: Table) -> None:
    tenants = objects.tenants_at(lab.settings.size)
    measure_keyless(lab, table, tenants)
    plane = ControlPlane(lab)
    progress(f"creating {tenants:,} tenants' pools, policies, namespaces and nodes")
    plane.create_all(objects.tenancy(tenants))
    plane.create_all(hostile_cases.policies(tenants))
    plane.create_all(map(objects.node, range(tenants * objects.NODES_EACH)))
    usher = webhooks.start_usher(lab, "usher", [plane.kubeconfig_flag])
    webhooks.check_usher(usher)
    scale.wait_for_every_status(plane)
    progress("each hostile pod alone")
    measure_each(table, usher)
    progress("hostile pods and churn together")
    measure_together(lab, table, plane, usher, tenants)

    progress("policies that select pods in every namespace")
    for number in range(tenants):
        match = {"podSelector": {"matchLabels": {"role": f"r{number}"}}}
        plane.create(objects.policy(f"role-{number}", match) | {"spec": {"match": match}})
    fresh = webhooks.start_usher(lab, "usher", [plane.kubeconfig_flag])
    webhooks.check_usher(fresh)
    scale.wait_for_every_status(plane)
    table.at_most(
        f"Peak memory with {tenants:,} more policies for every namespace", fresh.process.peak_mib(), 100, "MiB"
    )
