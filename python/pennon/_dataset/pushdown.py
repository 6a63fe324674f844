"""What lets DuckDB and Polars ask a `Dataset` for only some columns and rows."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs

from pennon._dataset.reading import Rows
from pennon.errors import UnsupportedError

_NO_COLUMNS = pa.schema([])
_FORMAT = pyarrow.dataset.IpcFileFormat()
_NOWHERE = "/pyarrow cannot scan a pennon.Dataset by itself; give it dataset.scanner().to_reader()"
_UNREADABLE = pyarrow.dataset.FileSystemDataset(
    [_FORMAT.make_fragment(_NOWHERE, pyarrow.fs.LocalFileSystem())], _NO_COLUMNS, _FORMAT
)


class ArrowDataset(pyarrow.dataset.UnionDataset):  # type: ignore[misc]
    """DuckDB pushes a query down only into one of pyarrow's datasets, through its `scanner`.

    pyarrow's own C++ ignores a subclass's methods. It would crash on a dataset that was never
    initialised, and find no rows in an empty one. So it is given one that fails to open.
    """

    def __init__(self) -> None:
        super().__init__(_NO_COLUMNS, [_UNREADABLE])

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise UnsupportedError(
            "a pennon.Dataset lacks this method of pyarrow's; use its to_table()"
        )

    filter = sort_by = join = join_asof = replace_schema = _refuse


def lazy_frame(version: Rows, take: Callable[[Any, list[str]], pa.Table]) -> Any:
    """Polars tests the columns that a filter names, and the others are taken for the rows it keeps.

    Polars can also turn a filter into pyarrow's, but that shifts a time with a zone by its offset.
    """
    import polars
    from polars.io.plugins import register_io_source

    schema = polars.DataFrame(version.scanner().projected_schema.empty_table()).schema

    def read(
        wanted: list[str] | None, predicate: Any, limit: int | None, batch_size: int | None
    ) -> Iterator[Any]:
        wanted = list(schema) if wanted is None else wanted
        if predicate is None:
            yield from map(polars.DataFrame, version.to_batches(wanted, limit=limit))
            return
        tested = set(predicate.meta.root_names())
        others = [name for name in wanted if name not in tested]
        for batch in version.to_batches([*tested, "_rowoffset"], limit=limit):
            kept = polars.DataFrame(batch).filter(predicate)
            if kept.is_empty():
                continue
            if others:
                kept = kept.hstack(polars.DataFrame(take(kept["_rowoffset"].to_list(), others)))
            yield polars.DataFrame([kept[name] for name in wanted])

    return register_io_source(read, schema=schema)
