"""Idle, slow and surplus connections and large bodies, while ordinary reviews go on."""

import socket
import ssl
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice

from .. import reviews, webhooks
from ..bystander import ordinary_reviews
from ..client import CONNECTION_ERRORS, Json, Reply
from ..lab import LOOPBACK, SMALL_CLUSTER, Lab, encode
from ..pacing import ticks
from ..processes import wait_until
from ..report import Table, amount, expect, percentile, progress
from ..webhooks import Webhook

MEMORY_MIB = 256
CONNECTION_LIMIT = 1024
# Ten seconds for a handshake, a header or a body, then the sweep, and some slack.
SLOW_LIMIT_SECONDS = 13
EACH_KIND = 150
LARGE_AT_ONCE = 32


def header(length: int) -> bytes:
    fields = f"Host: {LOOPBACK}\r\nContent-Type: application/json\r\nContent-Length: {length}"
    return f"POST /mutate HTTP/1.1\r\n{fields}\r\n\r\n".encode()


@dataclass(frozen=True)
class Nuisance:
    opening: bytes
    shakes_hands: bool = True
    drips: bool = False

    def open(self, lab: Lab, usher: Webhook, sockets: ExitStack) -> socket.socket:
        connection = sockets.enter_context(socket.create_connection((LOOPBACK, usher.port), timeout=15))
        # Past the limit, Usher may close any of them at any point.
        with suppress(ConnectionError, ssl.SSLError):
            if self.shakes_hands:
                connection = sockets.enter_context(lab.tls.wrap_socket(connection, server_hostname=LOOPBACK))
            connection.sendall(self.opening)
        return connection


_REVIEW = reviews.REFERENCE.read_bytes()
IDLE = Nuisance(header(len(_REVIEW)) + _REVIEW)
# Just under the size from which a body counts against the shared budget, and so the most memory.
SLOW_BODY = Nuisance(header(64 << 10) + b" " * (63 << 10), drips=True)
SLOW = [
    Nuisance(b"", shakes_hands=False),
    # Half-open: the start of a ClientHello.
    Nuisance(b"\x16\x03\x01\x02\x00\x01", shakes_hands=False),
    Nuisance(b"POST /mutate HTTP/1.1\r\nX-Slow: ", drips=True),
    SLOW_BODY,
    Nuisance(header(7 << 20) + b" " * (70 << 10), drips=True),
]


@contextmanager
def phase(name: str, table: Table, usher: Webhook) -> Iterator[None]:
    progress(name)
    with ordinary_reviews(usher) as tally:
        yield
    usher.process.expect_alive()
    times = tally.milliseconds
    figure = f"{len(times):,} answered, p99 {amount(percentile(times, 0.99), 'ms')}, worst {amount(max(times), 'ms')}, "
    figure += ", ".join(f"{count} met {cause}" for cause, count in tally.failures.items()) or "none failed"
    table.compare(f"{name}: ordinary reviews", figure, "none fails", not tally.failures)
    table.at_most(f"{name}: peak resident memory so far", usher.process.peak_mib(), MEMORY_MIB, "MiB")


def slow_connections(lab: Lab, table: Table, usher: Webhook) -> None:
    name = f"{EACH_KIND * (len(SLOW) + 1)} idle, slow and half-open connections"
    with phase(name, table, usher), ExitStack() as sockets:
        for _ in range(EACH_KIND):
            IDLE.open(lab, usher, sockets)
        # The ordinary reviews' new connection comes and goes.
        allowed = usher.process.open_files() + 1
        opened = [(kind, kind.open(lab, usher, sockets)) for kind in SLOW * EACH_KIND]
        started = time.monotonic()
        for _ in ticks(2, 2 * SLOW_LIMIT_SECONDS):
            if usher.process.open_files() <= allowed:
                break
            for connection in (connection for kind, connection in opened if kind.drips):
                with suppress(OSError):
                    connection.send(b" ")
        table.at_most(f"{name}: the slow ones are closed in", time.monotonic() - started, SLOW_LIMIT_SECONDS, "s")


def surplus_connections(lab: Lab, table: Table, usher: Webhook, name: str, kinds: list[Nuisance]) -> None:
    count, own_files = CONNECTION_LIMIT * 3 // 2, usher.process.open_files()
    name = f"{count:,} {name}"
    with phase(name, table, usher), ExitStack() as sockets:
        for kind in islice(cycle(kinds), count):
            kind.open(lab, usher, sockets)
        held = min(usher.process.open_files() for _ in ticks(10, lab.settings.seconds)) - own_files
        table.at_most(f"{name}: left open", held, CONNECTION_LIMIT)
    wait_until(lambda: usher.process.open_files() <= own_files, "Usher to let go of closed connections", 30)


def large_bodies(lab: Lab, table: Table, usher: Webhook, name: str, pod: Json, denial: str | None) -> None:
    bodies = {"/mutate": encode(reviews.review_of(pod)), "/validate": encode(reviews.review_of(usher.mutated(pod)))}

    def send(path: str) -> Reply:
        with closing(usher.connect()) as client:
            reply = client.send("POST", path, bodies[path])
        if reply.status != 503:
            response = reviews.response_in(reply.json())
            message = "" if response["allowed"] else response["status"]["message"]
            is_right = denial in message if denial and path == "/validate" else response["allowed"]
            expect(is_right, f"{path} gave {response!s:.300} for {name}")
        return reply

    def outcome(path: str) -> str:
        try:
            return "answered" if send(path).status == 200 else "told to try again"
        except CONNECTION_ERRORS:
            # A denial that comes before the body is all sent looks like this.
            return "cut off"

    alone = {path: send(path) for path in bodies}
    expect(all(reply.status == 200 for reply in alone.values()), f"{name} was turned away with nothing else under way")
    table.note(
        f"{name}: alone", ", ".join(f"{path} {amount(reply.milliseconds, 'ms')}" for path, reply in alone.items())
    )
    at_once = max(4, round(LARGE_AT_ONCE * lab.settings.size))
    with phase(name, table, usher), ThreadPoolExecutor(at_once) as senders:
        outcomes = Counter(senders.map(outcome, list(bodies) * at_once))
        expect(outcomes["answered"], f"none of the reviews with {name} was answered")
        table.note(f"{name}: {at_once} at once", ", ".join(f"{count} {what}" for what, count in outcomes.items()))


def large_pods() -> Iterator[tuple[str, Json, str | None]]:
    """Each with the code for which /validate must deny it, if any."""
    pod, padded = reviews.reference_pod(), reviews.reference_pod()
    padded["spec"]["containers"][0]["env"] = [{"name": f"V{index:05}", "value": "x" * 100} for index in range(56_800)]
    yield "7 MiB", padded, None
    keyed = [{"key": f"example.com/t{index}", "operator": "Exists", "effect": "NoSchedule"} for index in range(30_000)]
    yield "3,000 tolerations", reviews.with_tolerations(pod, keyed[:3000]), None
    yield "30,000 tolerations", reviews.with_tolerations(pod, keyed), "[too-complex]"
    yield "99,000 keyless tolerations", reviews.with_tolerations(pod, [reviews.KEYLESS] * 99_000), "[broad-toleration]"


def run(lab: Lab, table: Table) -> None:
    usher = webhooks.start_usher(lab, "usher", [f"--from={SMALL_CLUSTER}"])
    own_files = usher.process.open_files()
    webhooks.check_usher(usher)
    with ExitStack() as sockets:
        status_line = Nuisance(header(9 << 20)).open(lab, usher, sockets).recv(12)
        expect(status_line.endswith(b"413"), f"a body of 9 MiB got {status_line!r}")

    slow_connections(lab, table, usher)
    wait_until(lambda: usher.process.open_files() <= own_files, "Usher to let go of closed connections", 30)
    surplus_connections(lab, table, usher, "mixed connections", [IDLE, *SLOW])
    surplus_connections(lab, table, usher, "idle connections", [IDLE])
    surplus_connections(lab, table, usher, "slow bodies", [SLOW_BODY])
    for name, pod, denial in large_pods():
        large_bodies(lab, table, usher, name, pod, denial)
    webhooks.check_usher(usher)
