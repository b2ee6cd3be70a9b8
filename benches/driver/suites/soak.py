"""Ten minutes of policy churn and pod creations on a real API server, with flat memory."""

import time
from statistics import median

from .. import objects, reviews, webhooks
from ..client import Reply
from ..control_plane import POLICIES, POOLS, ControlPlane
from ..lab import Lab
from ..pacing import ticks
from ..processes import wait_until
from ..report import Table, amount, expect, progress

TICKS_A_SECOND = 5
SAMPLES = 10
MOVING = objects.tenant_name(0)
DESTINATIONS = [objects.tenant_name(1), objects.tenant_name(2)]


def is_keyless_denied(plane: ControlPlane) -> bool:
    pod = reviews.with_tolerations(reviews.submitted_pod("team-a"), [reviews.KEYLESS])
    return b"[broad-toleration]" in plane.create_pod(pod, dry_run=True).body


def expect_placed_and_delete(plane: ControlPlane, reply: Reply, pools: list[str]) -> None:
    pod = reply.json()
    expect(any(reviews.is_placed(pod, pool) for pool in pools), f"a pod was admitted outside {pools}: {pod['spec']}")
    plane.client.send("DELETE", "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])).json()


def churn(plane: ControlPlane, step: int) -> None:
    plane.patch(f"{POLICIES}/{MOVING}", {"spec": {"pools": [{"name": DESTINATIONS[step % 2]}]}})
    # Names that never come back show whatever is kept for each name.
    name = f"passing-{step}"
    plane.create(objects.pool(name))
    plane.create(objects.policy(name, {"namespaceSelector": {"matchLabels": {"passing": name}}}))
    plane.patch("/api/v1/namespaces/unmanaged", {"metadata": {"labels": {"passing": name}}})
    if step >= 3:
        for collection in (POLICIES, POOLS):
            plane.client.send("DELETE", f"{collection}/passing-{step - 3}").json()


def run(lab: Lab, table: Table) -> None:
    plane, seconds = ControlPlane(lab), lab.settings.soak_seconds
    plane.create_all(objects.tenancy(max(3, objects.tenants_at(lab.settings.size / 10))))
    usher = webhooks.start_usher(lab, "usher", [plane.kubeconfig_flag])
    webhooks.check_usher(usher)
    plane.register("usher", usher, "/mutate", "/validate", {})
    steady, moving = reviews.submitted_pod("team-a"), reviews.submitted_pod(objects.namespace_name(0))
    wait_until(
        lambda: is_keyless_denied(plane) and plane.create_pod(steady, dry_run=True).status == 201, "the webhooks"
    )

    started, created, overtaken = time.monotonic(), 0, 0
    samples: list[float] = []

    def sample_until(count: int) -> None:
        while len(samples) < count:
            samples.append(usher.process.resident_mib())
            measure = f"Resident memory after {len(samples) * seconds / SAMPLES:.0f} s"
            table.note(measure, amount(samples[-1], "MiB"))
            progress(f"{measure}: {amount(samples[-1], 'MiB')}")

    for tick in ticks(TICKS_A_SECOND, seconds):
        if tick % TICKS_A_SECOND == 0:
            churn(plane, tick // TICKS_A_SECOND)
            expect(is_keyless_denied(plane), "a keyless toleration was not denied")
        expect_placed_and_delete(plane, plane.create_pod(steady, dry_run=False), ["team-a"])
        created += 1
        reply = plane.create_pod(moving, dry_run=False)
        # When the policy changes between a pod's two calls, denying it is right.
        if reply.status == 403 and b"denied the request" in reply.body:
            overtaken += 1
        else:
            expect_placed_and_delete(plane, reply, [MOVING, *DESTINATIONS])
            created += 1
        sample_until(min(SAMPLES, int((time.monotonic() - started) / seconds * SAMPLES)))
    sample_until(SAMPLES)

    webhooks.check_usher(usher)
    table.note("Pods created and found rightly placed", f"{created:,}")
    table.at_most("Pods denied as their policy changed, once a second", overtaken, seconds)
    # The first sample is left out, since the allocator is still warming up.
    early, late = median(samples[1:4]), median(samples[-3:])
    table.at_most("Growth, from samples 2 to 4 to the last three", late - early, max(1, early / 10), "MiB")
