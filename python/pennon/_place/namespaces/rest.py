"""The REST namespace through its generated client. `lance_namespace.connect` would need pylance."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import urllib3
from lance_namespace.errors import ErrorCode, ServiceUnavailableError, from_error_code
from lance_namespace_urllib3_client import ApiClient, ApiException, Configuration, TableApi

from pennon.errors import InvalidInputError

# Seconds to connect, and to wait for a reply.
_TIMEOUT = (10.0, 60.0)
_TLS_FILES = {
    "tls.cert_file": "cert_file",
    "tls.key_file": "key_file",
    "tls.ssl_ca_cert": "ssl_ca_cert",
}
_PROPERTIES = {"uri", "delimiter", "tls.assert_hostname", *_TLS_FILES}
_CODE_OF_STATUS = {
    401: ErrorCode.UNAUTHENTICATED,
    403: ErrorCode.PERMISSION_DENIED,
    404: ErrorCode.TABLE_NOT_FOUND,
    408: ErrorCode.SERVICE_UNAVAILABLE,
    409: ErrorCode.CONCURRENT_MODIFICATION,
    429: ErrorCode.THROTTLING,
    501: ErrorCode.UNSUPPORTED,
}


class RestNamespace:
    """The methods of a `LanceNamespace` that Pennon calls. Each sends one request."""

    def __init__(self, properties: Mapping[str, str]) -> None:
        client = ApiClient(_configure(properties))
        for key, value in properties.items():
            prefix, _, name = key.partition(".")
            if prefix in ("header", "headers") and name:
                if not (value.isascii() and value.isprintable()):
                    raise InvalidInputError(f"namespace property {key!r} must be printable ASCII")
                client.default_headers[name] = value
            elif key not in _PROPERTIES:
                raise InvalidInputError(f"the rest namespace has no property {key!r}")
        self._api = TableApi(client)
        self._delimiter = properties.get("delimiter") or "$"

    def describe_table(self, request: Any) -> Any:
        return self._send(self._api.describe_table, request.id, request)

    def declare_table(self, request: Any) -> Any:
        return self._send(self._api.declare_table, request.id, request)

    def create_table_version(self, request: Any) -> Any:
        return self._send(self._api.create_table_version, request.id, request)

    def list_table_versions(self, request: Any) -> Any:
        query = {name: getattr(request, name) for name in ("descending", "limit", "page_token")}
        return self._send(self._api.list_table_versions, request.id, **query)

    def _send(self, call: Callable[..., Any], table_id: list[str], *body: Any, **query: Any) -> Any:
        if any(self._delimiter in name for name in table_id):
            why = (
                f"a name holds {self._delimiter!r}; set the property 'delimiter' to something else"
            )
            raise from_error_code(ErrorCode.INVALID_INPUT, why)
        joined = self._delimiter.join(table_id)
        try:
            return call(
                joined, *body, delimiter=self._delimiter, _request_timeout=_TIMEOUT, **query
            )
        except ApiException as error:
            raise _translate(error) from None
        except urllib3.exceptions.HTTPError as error:
            raise ServiceUnavailableError(str(error)) from None


def _configure(properties: Mapping[str, str]) -> Configuration:
    uri = properties.get("uri", "")
    if not uri.startswith(("http://", "https://")) or "@" in uri or "?" in uri:
        raise InvalidInputError(
            "the rest namespace needs the property 'uri': a URL such as https://host:2333, "
            "without a password or a query"
        )
    # Only the caller knows which requests may be repeated.
    settings = Configuration(host=uri.rstrip("/"), retries=False)
    for key, name in _TLS_FILES.items():
        if key in properties:
            if not os.path.isfile(properties[key]):
                raise InvalidInputError(f"namespace property {key!r} does not name a file")
            setattr(settings, name, properties[key])
    checked = properties.get("tls.assert_hostname", "true").lower()
    if checked not in ("true", "false"):
        raise InvalidInputError("namespace property 'tls.assert_hostname' must be true or false")
    if checked == "false":
        settings.assert_hostname = False
    return settings


def _translate(error: Any) -> Any:
    """Goes by the status, since a proxy may have answered. Quotes only the error's own message."""
    status = error.status or 0
    if status < 300:
        # The client's word for a failure of TLS, or for a reply that it cannot parse.
        return ServiceUnavailableError(str(error.reason))
    try:
        reply = json.loads(error.body)
        message, unsupported = f", {reply['error']}", reply.get("code") == ErrorCode.UNSUPPORTED
    except (TypeError, ValueError, LookupError):
        message, unsupported = "", False
    otherwise = ErrorCode.SERVICE_UNAVAILABLE if status >= 500 else ErrorCode.INVALID_INPUT
    code = ErrorCode.UNSUPPORTED if unsupported else _CODE_OF_STATUS.get(status, otherwise)
    return from_error_code(code, f"HTTP {status}{message}")
