"""Keeping a transform's instances, and so its models, from one run of the engine to the next."""

import weakref
from contextlib import suppress

from pennon import _native
from pennon._calls.callee import Callee, Instance


class _Lease:
    """An instance for as long as the engine uses it, which for a call that hangs is for ever."""

    def __init__(self, instance: Instance, idle: list[Instance]) -> None:
        self.start, self.prepare = instance.start, instance.prepare
        self.diagnose, self.blocks_script = instance.diagnose, instance.blocks_script
        weakref.finalize(self, idle.append, instance)


class InstancePool:
    """It constructs an instance only when the engine needs one and none is idle."""

    def __init__(self, callee: Callee) -> None:
        self._callee = callee
        self._idle: list[Instance] = []

    def to_native(self) -> _native.Callee:
        return self._callee.to_native(self._lease)

    def _lease(self) -> _Lease:
        with suppress(IndexError):
            return _Lease(self._idle.pop(), self._idle)
        return _Lease(Instance(self._callee), self._idle)
