"""Random faults at the relay."""

import random

from harness.relay import HANG_UP, Relay, Reply, Request, cut_short, failure

REFUSALS = (
    HANG_UP,
    failure(401, "Unauthorized"),
    failure(429, "TooManyRequests"),
    failure(429, "TooManyRequests", retry_after=1),
    failure(500, "InternalError"),
    failure(503, "Unavailable"),
    Reply(502, b"<html>Bad Gateway</html>", {"Content-Type": "text/html"}),
)
BROKEN_READS = (failure(410, "Expired"), cut_short(b'{"items": [{'), Reply(200, b"?", {"Content-Type": "text/plain"}))
LOST_REPLIES = (HANG_UP, failure(504, "Timeout"), cut_short(b"{"))


def is_spared(request: Request) -> bool:
    """After one failed eviction, Consolidation would rest for longer than the run lasts."""
    return request.path.endswith("/eviction")


class Weather:
    """Each change() brings other faults, which last until the next one or until calm()."""

    def __init__(self, relay: Relay, seed: int) -> None:
        self.injected = 0
        self._relay = relay
        self._dice = random.Random(seed)
        self._request_dice = random.Random(seed)  # Drawn in the order that requests arrive, which no seed fixes.
        self._refusal_rate = self._loss_rate = 0.0
        relay.refuse, relay.falsify = self._refuse, self._falsify

    def change(self) -> None:
        self.calm()
        self._refusal_rate = self._dice.choice((0, 0.05, 0.05, 0.5))
        self._loss_rate = self._dice.choice((0, 0.1))
        watch = self._dice.choice(("pods", "pods", "nodes", ""))
        if self._dice.random() < 0.3:
            self._relay.cut_watches(watch)
            self.injected += 1
        if self._dice.random() < 0.15:
            self._relay.stall_watches(watch)
            self.injected += 1

    def calm(self) -> None:
        self._refusal_rate = self._loss_rate = 0
        self._relay.resume_watches()
        self._relay.seen.clear()

    def _pick(self, rate: float, replies: tuple[Reply, ...]) -> Reply | None:
        if self._request_dice.random() >= rate:
            return None
        self.injected += 1
        return self._request_dice.choice(replies)

    def _refuse(self, request: Request) -> Reply | None:
        if request.watches() or "limit" in request.query:
            return self._pick(min(0.5, 4 * self._refusal_rate), REFUSALS + BROKEN_READS)
        return None if is_spared(request) else self._pick(self._refusal_rate, REFUSALS)

    def _falsify(self, request: Request) -> Reply | None:
        return None if request.method == "GET" or is_spared(request) else self._pick(self._loss_rate, LOST_REPLIES)
