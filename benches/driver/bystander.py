"""Ordinary reviews, sent and checked while something else goes on."""

import multiprocessing
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from . import reviews
from .client import CONNECTION_ERRORS
from .pacing import ticks
from .report import expect
from .webhooks import Webhook

A_SECOND = 200
LONGEST_SECONDS = 300


@dataclass
class Tally:
    milliseconds: list[float] = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)


def _send(usher: Webhook, parent: Connection) -> None:
    body, tally = reviews.REFERENCE.read_bytes(), Tally()
    with closing(usher.connect()) as kept, closing(usher.connect()) as fresh:
        right = kept.send("POST", "/mutate", body).body
        parent.send(None)
        for tick in ticks(A_SECOND, LONGEST_SECONDS):
            # An API server keeps its connections, and opens more when it is busy.
            client, name = (kept, "kept") if tick % 10 else (fresh, "new")
            try:
                reply = client.send("POST", "/mutate", body)
                tally.milliseconds.append(reply.milliseconds)
                if reply.body != right:
                    tally.failures[f"a wrong answer with status {reply.status}"] += 1
            except CONNECTION_ERRORS as error:
                tally.failures[f"{type(error).__name__} on a {name} connection"] += 1
            fresh.close()
            if parent.poll():
                break
    parent.send(tally)


@contextmanager
def ordinary_reviews(usher: Webhook) -> Iterator[Tally]:
    """The tally is filled in at the end. A process keeps the driver's own threads out of the times."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=_send, args=(usher, theirs))
    child.start()
    try:
        expect(ours.poll(40), "the first ordinary review was not answered")
        ours.recv()
        tally = Tally()
        yield tally
        ours.send(None)
        expect(ours.poll(40), "the last ordinary review was not answered")
        result: Tally = ours.recv()
        tally.milliseconds, tally.failures = result.milliseconds, result.failures
    finally:
        child.kill()
        child.join()
