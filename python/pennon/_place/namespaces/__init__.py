"""From a table's id in a namespace to its URI, its credentials and its versions."""

from collections.abc import Mapping

from pennon import _native
from pennon._place.namespaces.client import connect, same_location
from pennon._place.namespaces.link import attach
from pennon.errors import InvalidInputError


def locate(
    namespace: object,
    properties: Mapping[str, str],
    table_id: list[str],
    expected: str | None,
    creating: bool,
    access: _native.Access,
) -> str:
    """The table's URI, which must be `expected` if that is given. Completes `access` for it.

    `namespace` is the name of an implementation, or a client.
    """
    if namespace == "dir":
        directory = _native.DirectoryNamespace.open(properties, access.storage_options)
        access.storage_options = directory.storage_options
        uri = directory.declare(table_id, expected) if creating else directory.find(table_id)
        if uri is None:
            raise InvalidInputError(f"there is no table {table_id} in {properties['root']}")
    else:
        client = connect(namespace, properties)
        table = client.declare(table_id, expected) if creating else client.describe(table_id)
        attach(client, table_id, table, access)
        uri = table.location
    if expected is not None and not same_location(uri, expected):
        raise InvalidInputError(f"the namespace has table {table_id} at {uri}, not at {expected}")
    return uri
