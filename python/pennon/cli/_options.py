"""The arguments and options that most commands take."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

import pennon
from pennon.cli._values import to_literal, to_pairs, to_version
from pennon.errors import InvalidInputError

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Version = Annotated[
    str | None,
    Option("--version", metavar="VERSION", help="A version or a tag, in place of the latest."),
]
Columns = Annotated[
    list[str] | None, Option("--columns", "-c", metavar="NAMES", help="Only these columns.")
]
Filter = Annotated[
    str | None, Option("--filter", metavar="SQL", help="Only the rows that meet this condition.")
]


@dataclass(frozen=True)
class Table:
    """Where the table is, and how to reach it."""

    uri: Annotated[str, Argument(metavar="TABLE", help="The table's path or URI.")]
    storage_option: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE",
            help="A setting of the store, such as region=eu-west-1. May be repeated.",
            rich_help_panel="Storage",
        ),
    ] = None
    base_store_params: Annotated[
        str | None,
        Option(
            metavar="JSON",
            help="Settings for the table's other base paths, by their URIs.",
            rich_help_panel="Storage",
        ),
    ] = None

    @property
    def storage_options(self) -> dict[str, str] | None:
        return to_pairs("--storage-option", self.storage_option) or None

    @property
    def access(self) -> dict[str, Any]:
        """As the keyword arguments of the Python API."""
        bases = self.base_store_params and to_literal(self.base_store_params)
        if not isinstance(bases, dict | None):
            raise InvalidInputError('--base-store-params takes JSON: {"URI": {"KEY": "VALUE"}}')
        return {"storage_options": self.storage_options, "base_store_params": bases}

    def open(self, version: str | None = None) -> pennon.Dataset:
        return pennon.dataset(self.uri, to_version(version), **self.access)


@dataclass(frozen=True)
class Blobs:
    """What becomes of a blob that is given as a URI."""

    external_blob_mode: Annotated[
        Literal["reference", "ingest"] | None,
        Option(
            help="Store a blob's URI, or the bytes that it points at. A folder is ingested.",
            rich_help_panel="Storage",
        ),
    ] = None
    outside_bases: Annotated[
        bool,
        Option(
            "--allow-external-blob-outside-bases",
            help="Let a stored URI point anywhere.",
            rich_help_panel="Storage",
        ),
    ] = False

    def arguments(self, ingest: bool = False) -> dict[str, Any]:
        mode = self.external_blob_mode or ("ingest" if ingest else None)
        both = {"external_blob_mode": mode, "allow_external_blob_outside_bases": self.outside_bases}
        return {name: value for name, value in both.items() if value}
