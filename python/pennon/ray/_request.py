"""What a call asks of the cluster, and whether the cluster has it."""

import logging
import math
import re
import time
from collections.abc import Mapping
from typing import Any, Self

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from pennon._safe_text import described
from pennon.errors import InvalidInputError

RemoteArgs = Mapping[str, Any]

_ACTORS_ONLY = {"max_restarts", "max_task_retries"}
_RESOURCES = {"num_cpus", "num_gpus", "memory", "resources", "accelerator_type"}
_PLACEMENT = {"scheduling_strategy", "label_selector", "fallback_strategy"}
_REFUSED = {"num_returns", "max_concurrency", "concurrency_groups", "lifetime", "get_if_exists"}
# Ray gives it to the nodes that `ray up` or KubeRay starts.
_MANAGED = "ray.io/node-group"
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_FOR_A_LOST_NODE = 60

_log = logging.getLogger("pennon.ray")


def check_count(argument: str, count: object) -> None:
    if count is not None and (type(count) is not int or count < 1):
        raise InvalidInputError(f"{argument} must be a positive integer, not {described(count)}")


class Request:
    """`ray_remote_args` and `concurrency`, checked without a cluster."""

    def __init__(
        self, remote_args: RemoteArgs | None, concurrency: int | None, is_class: bool = False
    ) -> None:
        check_count("concurrency", concurrency)
        if not isinstance(remote_args, Mapping | None):
            raise InvalidInputError("ray_remote_args must be a dict of options for ray.remote")
        self.given = {key: value for key, value in (remote_args or {}).items() if value is not None}
        self.concurrency = concurrency
        for name in self.given.keys() & _REFUSED:
            raise InvalidInputError(f"ray_remote_args cannot have {name}; Pennon decides that")
        # Ray would start a process for each task with a GPU, and so load a model each time.
        lasting = self.given.get("num_gpus") and "max_calls" not in self.given
        self.on_actors = bool(is_class or lasting or self.given.keys() & _ACTORS_ONLY)
        self.options: dict[str, Any] = {"num_cpus": 1, **self.given}
        self.call_options = {
            name: self.options.pop(name)
            for name in ("name", "retry_exceptions", "max_retries", "max_task_retries")
            if name in self.options
        }
        retries = self.call_options.pop("max_retries", 3)
        self.retries = self.call_options.pop("max_task_retries", retries)
        try:
            ray.remote(max_retries=self.retries, **self.call_options)(lambda: None)
            ray.remote(**self.options)(type("Probe", (), {}) if self.on_actors else lambda: None)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"ray_remote_args: {error}") from None
        self._room = 0
        self._looked = -math.inf
        self._has_fitted = False
        self._lacking_since: float | None = None
        self.may_grow = False

    def without_resources(self) -> Self:
        """For tasks that only read and write. They keep their environment and their placement."""
        kept = {k: v for k, v in self.given.items() if k not in _RESOURCES | _ACTORS_ONLY}
        own = {"num_cpus": min(1, self.options["num_cpus"]), "max_retries": self.retries}
        return type(self)(kept | own, self.concurrency)

    def room(self) -> int:
        """How many workers the nodes have room for. If none ever will, raises; or else warns."""
        now = time.monotonic()
        if now < self._looked + _SECONDS_BETWEEN_LOOKS:
            return self._room
        if not ray.is_initialized():
            ray.init()
        nodes = [node for node in ray.nodes() if node["Alive"]]
        self._looked = now
        wanted = (
            {} if "fallback_strategy" in self.options else self.options.get("label_selector", {})
        )
        suited = [node for node in nodes if _is_selected(node["Labels"], wanted)]
        self._room = sum(self._room_on(node["Resources"]) for node in suited)
        self.may_grow = any(_MANAGED in node["Labels"] for node in nodes)
        if self._room:
            self._has_fitted, self._lacking_since = True, None
            return self._room
        needs = self.needs()
        most = {
            name: max((node["Resources"].get(name, 0) for node in suited), default=0)
            for name in needs
        }
        problem = (
            f"each worker needs {_spell(needs)}, and no node has that (at most {_spell(most)})"
        )
        if not suited:
            problem = f"no node has the labels {wanted}"
        waited = 0 if self._lacking_since is None else now - self._lacking_since
        if not (self.may_grow or (self._has_fitted and waited < _SECONDS_FOR_A_LOST_NODE)):
            raise InvalidInputError(f"ray_remote_args: {problem}")
        if self._lacking_since is None:
            _log.warning("Waiting for a node to join the cluster: %s", problem)
            self._lacking_since = now
        return 0

    def lacks_now(self) -> list[str]:
        """The resources of which Ray reports too little free for one more worker."""
        if isinstance(self.options.get("scheduling_strategy"), PlacementGroupSchedulingStrategy):
            return []  # The report counts all that a group has reserved as taken.
        free = ray.available_resources()
        return [name for name, amount in self.needs().items() if free.get(name, 0) + 1e-6 < amount]

    def placement(self) -> dict[str, Any]:
        """The options that say where workers may run."""
        return {name: value for name, value in self.given.items() if name in _PLACEMENT}

    def spell_needs(self) -> str:
        return _spell(self.needs()) or "no resource"

    def needs(self) -> dict[str, float]:
        """What each worker takes, by Ray's names for resources."""
        options = self.options
        needs = {"CPU": options["num_cpus"], "GPU": options.get("num_gpus")}
        needs |= {"memory": options.get("memory"), **options.get("resources", {})}
        if kind := options.get("accelerator_type"):
            needs[f"accelerator_type:{kind}"] = 0.001  # As Ray counts it.
        return {name: amount for name, amount in needs.items() if amount}

    def _room_on(self, has: Mapping[str, float]) -> int:
        # A worker that asks for nothing still needs a core.
        shares = [has.get(name, 0) / amount for name, amount in self.needs().items()]
        return int(min(shares, default=max(has.get("CPU", 0), 1)) + 1e-6)


def _is_selected(labels: Mapping[str, str], selector: Mapping[str, str]) -> bool:
    """A condition is a value, or `in(a,b)`, and may start with `!`."""

    def holds(value: str | None, condition: str) -> bool:
        listed = re.fullmatch(r"!?in\((.*)\)", condition)
        allowed = map(str.strip, listed[1].split(",")) if listed else [condition.lstrip("!")]
        return (value in allowed) != condition.startswith("!")

    return all(holds(labels.get(name), condition) for name, condition in selector.items())


def _spell(resources: Mapping[str, float]) -> str:
    return ", ".join(f"{name}: {amount:g}" for name, amount in resources.items())
