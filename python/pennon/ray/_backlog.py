"""The tasks that no worker has yet, and how many of them go out together."""

from collections import deque
from collections.abc import Iterable

from pennon.ray._worker import SECONDS_FOR_A_BUNDLE, Ran

_MOST_IN_A_BUNDLE = 256
# A bundle takes at most this part of the backlog, so the last tasks are spread over all workers.
_LEAST_BUNDLES = 32


class Backlog:
    """Sending a task costs the driver milliseconds, so tasks that prove quick go in bundles."""

    def __init__(self, tasks: Iterable[bytes]) -> None:
        self.tasks = deque(tasks)
        self._bundle_size = 1

    def __len__(self) -> int:
        return len(self.tasks)

    def take(self) -> list[bytes]:
        count = max(1, min(self._bundle_size, len(self.tasks) // _LEAST_BUNDLES))
        return [self.tasks.popleft() for _ in range(count)]

    def put_back(self, tasks: list[bytes]) -> None:
        self.tasks.extendleft(reversed(tasks))
        self._bundle_size = 1

    def settle(self, bundle: list[bytes], ran: Ran) -> list[bytes]:
        """Gives the results of a bundle, and takes back the tasks that its worker has left."""
        self.put_back(bundle[len(ran.results) :])
        fitting = len(ran.results) * SECONDS_FOR_A_BUNDLE / 2 / ran.seconds
        self._bundle_size = min(int(fitting), _MOST_IN_A_BUNDLE)
        return ran.results
