"""Tokens for Google's and Azure's stores, from the vendors' own libraries."""

import atexit
import json
from collections.abc import Mapping
from datetime import UTC
from typing import Any

from pennon import _native
from pennon._safe_text import masked, secrets_in

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/devstorage.read_write"]
_AZURE_SCOPE = "https://storage.azure.com/.default"


def _from_google(identity: Mapping[str, str]) -> tuple[str, int]:
    import google.auth
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials as Account

    library: Any = google.auth
    account: Any = Account
    if key := identity.get("service_account_key"):
        credentials = account.from_service_account_info(json.loads(key), scopes=_GOOGLE_SCOPES)
    elif path := identity.get("service_account"):
        credentials = account.from_service_account_file(path, scopes=_GOOGLE_SCOPES)
    elif path := identity.get("application_credentials"):
        credentials, _ = library.load_credentials_from_file(path, default_scopes=_GOOGLE_SCOPES)
    else:
        credentials, _ = library.default(default_scopes=_GOOGLE_SCOPES)
    credentials.refresh(Request())
    return credentials.token, int(credentials.expiry.replace(tzinfo=UTC).timestamp())


def _from_azure(identity: Mapping[str, str]) -> tuple[str, int]:
    import azure.identity

    library: Any = azure.identity
    ids = {name: identity.get(name) for name in ("tenant_id", "client_id")}
    authority: dict[str, Any] = {}
    if host := identity.get("authority_host"):
        # The library would ask Azure's public cloud whether it knows this host.
        authority = {"authority": host, "disable_instance_discovery": True}
    managed = {
        theirs: identity[ours]
        for ours, theirs in (("object_id", "object_id"), ("msi_resource_id", "resource_id"))
        if ours in identity
    }
    if path := identity.get("federated_token_file"):
        credential = library.WorkloadIdentityCredential(token_file_path=path, **ids, **authority)
    elif secret := identity.get("client_secret"):
        credential = library.ClientSecretCredential(client_secret=secret, **ids, **authority)
    elif "use_azure_cli" in identity:
        credential = library.AzureCliCredential(tenant_id=ids["tenant_id"] or "")
    elif managed:
        credential = library.ManagedIdentityCredential(identity_config=managed)
    elif ids["client_id"]:
        credential = library.DefaultAzureCredential(managed_identity_client_id=ids["client_id"])
    else:
        credential = library.DefaultAzureCredential(**authority)
    with credential:
        token = credential.get_token(_AZURE_SCOPE)
    return token.token, int(token.expires_on)


def fetch(store: str, identity: Mapping[str, str]) -> tuple[str, int] | str:
    """A token and its expiry in Unix seconds, or why there is none. Any thread may call it."""
    try:
        return _from_google(identity) if store == "google" else _from_azure(identity)
    except ImportError:
        return f"without a token in storage_options, this needs `pip install 'pennon[{store}]'`"
    except Exception as error:
        if isinstance(error, OSError) and error.filename:  # It may be a key, given as a path.
            return (
                f"the file of {store}'s credentials cannot be read ({error.strerror}); a key's own "
                "text goes into service_account_key or client_secret"
            )
        why = masked(f"{type(error).__name__}: {error}", secrets_in(identity))
        return f"no token for {store} was found: {why[:1000]}"


def connect() -> None:
    _native.set_token_source(fetch)
    # The engine's threads may outlive the interpreter.
    atexit.register(_native.set_token_source, None)
