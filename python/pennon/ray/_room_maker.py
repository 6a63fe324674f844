"""Noticing that a task set cannot start, and ending the idle actors that are in its way."""

import logging
import time
from collections.abc import Collection

from pennon.ray._pools import Pool

# What happens once no task has been heard of for this many seconds.
SECONDS_TO_ASK = 3
SECONDS_TO_RELEASE = 15
SECONDS_TO_WARN = 30

_SECONDS_FOR_A_REPORT = 0.5

_log = logging.getLogger("pennon.ray")


class RoomMaker:
    """Serves one task set, which runs on `pool`. `other_pools` are those of other stages.

    Ray's count of free resources is late, and is a sum over all nodes, so it can show room where
    there is none. Only news of a running task proves that there is some.
    """

    def __init__(self, pool: Pool, other_pools: list[Pool]) -> None:
        self._request = pool.request
        self._holders = [other for other in other_pools if other.holds_resources()]
        self._heard_at = time.monotonic()
        self._warned = False
        if self._holders and not pool.holds_resources() and self._request.lacks_now():
            time.sleep(_SECONDS_FOR_A_REPORT)  # It may still count tasks that have just ended.
            self._release_holders_of(self._request.lacks_now())

    def needs_news(self) -> bool:
        return self._silence() > SECONDS_TO_ASK

    def observe(self, heard_of_a_task: bool) -> None:
        """Call it regularly while the set runs."""
        if heard_of_a_task:
            self._heard_at = time.monotonic()
        if self._silence() > SECONDS_TO_RELEASE:
            self._release_holders_of(self._request.needs())
        if self._silence() > SECONDS_TO_WARN and not self._warned:
            self._warned = True
            _log.warning(
                "No task has been heard of for %d seconds. Each worker needs %s, which another "
                "job, a watcher or a placement group may hold. `ray status` shows what is free.",
                SECONDS_TO_WARN,
                self._request.spell_needs(),
            )

    def _silence(self) -> float:
        return time.monotonic() - self._heard_at

    def _release_holders_of(self, resources: Collection[str]) -> None:
        for holder in self._holders:
            if holder.request.needs().keys() & resources:
                holder.release_idle()
