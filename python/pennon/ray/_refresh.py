"""`refresh`."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Unpack

from pennon import _native
from pennon._arguments import fill
from pennon._computed import refresh as local
from pennon._computed.definition import Definitions, Stage
from pennon._computed.refresh import RefreshOptions, RefreshResult
from pennon._place import UriOrDataset
from pennon.ray._executor import Executor, pickled
from pennon.ray._request import Request
from pennon.ray._worker import Site


class Refresher(local.Refresher):
    """Each definition has workers of its own. Use it as a context manager, which ends them."""

    def __init__(
        self,
        table: UriOrDataset | None,
        computed: Definitions,
        options: Mapping[str, Any],
        keep_loaded: bool = False,
    ) -> None:
        super().__init__(table, computed, options)
        self._keep_loaded = keep_loaded
        self._requests = [
            Request(
                each.ray_remote_args, each.concurrency, bool(each.callee and each.callee.is_class)
            )
            for each in self.stages
        ]
        self._executors: list[Executor] = []
        self._open = ExitStack()

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def run(self) -> RefreshResult:
        uri, access = self.place.resolve()
        if not self._executors:
            for stage, request in zip(self.stages, self._requests, strict=True):
                self._send_to_ray(stage, request, Site(self.place.pinned(uri)))
            self._start(Executor(Site(self.place.pinned(uri)), Request(None, None)))
        return self._run_with(uri, access, self._executors[-1])

    def _start(self, executor: Executor) -> Executor:
        self._executors.append(self._open.enter_context(executor))
        executor.share_cluster_with(self._executors, self._keep_loaded)
        return executor

    def _send_to_ray(self, stage: Stage, request: Request, site: Site) -> None:
        callee = stage.callee
        if not (callee and (callee.asynchronous or callee.per_row)):
            stage.options.concurrency = None  # It counts workers, and no calls within one.
        stage.native.options = fill(stage.options, rows_per_task=stage.rows_per_task)
        skips = stage.options.on_error == _native.OnError.skip
        transform = pickled(callee) if callee else None
        plain = request.without_resources()
        stage.native.executor = self._start(
            Executor(site, request, plain, transform, lambda: self.reports_progress or skips)
        )


def refresh(
    table: UriOrDataset | None = None,
    computed: Definitions = None,
    **options: Unpack[RefreshOptions],
) -> RefreshResult:
    """`pennon.refresh`, with a Ray task for each fragment.

    Each definition brings its own `ray_remote_args`, `concurrency` and `rows_per_task`.
    """
    with Refresher(table, computed, options) as refresher:
        return refresher.run()
