"""The arguments and options that most commands take."""

import re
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


def _storage(help: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Storage")


def _to_settings(flag: str, texts: list[str] | None) -> dict[str, str]:
    """Refuses such as `KEY:SECRET==`, whose secret would be quoted as part of an unknown key."""
    if not all(re.match(r"\s*(`[^`]+`|[\w.-]+)\s*=", text) for text in texts or []):
        raise InvalidInputError(f"{flag} takes NAME=VALUE, with an equals sign")
    return to_pairs(flag, texts)


@dataclass(frozen=True)
class Table:
    """Where the table is, and how to reach it."""

    name: Annotated[
        str, Argument(metavar="TABLE", help="Its path or URI; or in a namespace, its id, as a/b.")
    ]
    branch: Annotated[
        str | None, Option(metavar="NAME", help="The branch to work on, in place of main.")
    ] = None
    storage_option: Annotated[
        list[str] | None,
        _storage("A setting of the store. May be repeated.", metavar="KEY=VALUE"),
    ] = None
    base_store_params: Annotated[
        str | None, _storage("Settings for its other base paths, by their URIs.", metavar="JSON")
    ] = None
    namespace_impl: Annotated[
        str | None, _storage("The kind of namespace, such as dir or rest.", metavar="NAME")
    ] = None
    namespace_property: Annotated[
        list[str] | None,
        _storage("A setting of the namespace. May be repeated.", metavar="KEY=VALUE"),
    ] = None

    @property
    def uri(self) -> Any:
        """`None` in a namespace."""
        return None if self.namespace_impl else self.name

    @property
    def access(self) -> dict[str, Any]:
        """The keyword arguments of the Python API that go with `uri`."""
        bases = self.base_store_params and to_literal(self.base_store_params)
        if not isinstance(bases, dict | None):
            raise InvalidInputError('--base-store-params takes JSON: {"URI": {"KEY": "VALUE"}}')
        if self.namespace_property and not self.namespace_impl:
            raise InvalidInputError("--namespace-property needs --namespace-impl")
        arguments = {
            "storage_options": _to_settings("--storage-option", self.storage_option),
            "base_store_params": bases,
            "namespace_impl": self.namespace_impl,
            "namespace_properties": _to_settings("--namespace-property", self.namespace_property),
            "table_id": self.namespace_impl and self.name.split("/"),
        }
        given: dict[str, Any] = {name: value for name, value in arguments.items() if value}
        # An empty name, as from a shell's unset variable, must be refused and not mean main.
        return given if self.branch is None else given | {"branch": self.branch}

    def open(self, version: str | None = None) -> pennon.Dataset:
        return pennon.dataset(self.uri, to_version(version), **self.access)


@dataclass(frozen=True)
class Blobs:
    """What becomes of a blob that is given as a URI."""

    external_blob_mode: Annotated[
        Literal["reference", "ingest"] | None,
        _storage("Store a blob's URI, or the bytes that it points at. A folder is ingested."),
    ] = None
    outside_bases: Annotated[
        bool, _storage("Let a stored URI point anywhere.", "--allow-external-blob-outside-bases")
    ] = False

    def arguments(self, ingest: bool = False) -> dict[str, Any]:
        mode = self.external_blob_mode or ("ingest" if ingest else None)
        both = {"external_blob_mode": mode, "allow_external_blob_outside_bases": self.outside_bases}
        return {name: value for name, value in both.items() if value}
