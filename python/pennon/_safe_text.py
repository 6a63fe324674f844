"""Text that is fit to show: without credentials, and without control characters."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Mapping
from numbers import Number
from urllib.parse import quote

_MASK = "***"
# What moves the cursor, starts an escape sequence or reorders a line; and halves of characters.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A password may hold a slash, as AWS's secret keys do, but a port is no password.
_USER_AND_PASSWORD = re.compile(r"(?<=:/)(/?)[^\s/:\[]{0,256}:(?!\d+/)\S{1,2048}@")
_NAMED_SECRET = re.compile(
    r"([?&](?:sig|key)|signature|credential|secret|password|token|authorization"
    r"|(?:access|account|api|sas)[-_]?key(?:_?id)?)=[^\s&'\"]+",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile("secret|token|key|password|auth|credential|^headers?[.]", re.IGNORECASE)
# Options are named by words in one letter case, joined by underscores or the like. Secrets are not.
_OPTION_NAME = re.compile(r"(?:(?:[a-z]+|s3)[_.-])+[a-z]+ ?|(?:(?:[A-Z]+|S3)_)+[A-Z]+")
_SHORT_OPTION_NAMES = (
    *("region", "endpoint", "timeout", "token", "profile", "bucket", "anonymous"),
    *("anon", "secret", "verify"),
)
_UNKNOWN_OPTION = re.compile(r"(?<=storage option ').*(?=' is not supported for )", re.DOTALL)
# The end of a SQL error: the caller's own expression, and a caret under the mistake.
_SQL_EXCERPT = re.compile(r"\n(at character \d+ of the expression:)\n(.*)\n( +)\^\Z")


def printable(text: str) -> str:
    """One line, with control characters spelled as Python spells them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def secrets_in(options: Mapping[str, str]) -> list[str]:
    """By the word, so that the token in `Bearer token` counts by itself."""
    values = (value for name, value in options.items() if _SECRET_NAME.search(name))
    return [word for value in values for word in value.split() if len(word) > 3]


def option_name(key: str) -> str:
    """The key of a storage option if it looks like a name, since a slip can put a secret there."""
    is_short_name = difflib.get_close_matches(key.lower(), _SHORT_OPTION_NAMES, cutoff=0.8)
    return key if len(key) <= 3 or is_short_name or _OPTION_NAME.fullmatch(key) else _MASK


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """Hides `secrets`, passwords and signatures in URIs, and values after such as `token=`."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, _MASK).replace(quote(secret, "", errors="replace"), _MASK)
    text = _UNKNOWN_OPTION.sub(lambda found: option_name(found[0]), text)
    return _NAMED_SECRET.sub(rf"\1={_MASK}", _USER_AND_PASSWORD.sub(rf"\1{_MASK}@", text))


def safe_message(text: str) -> str:
    """Masked and printable. Only a SQL error keeps its lines."""
    if not (excerpt := _SQL_EXCERPT.search(text)):
        return printable(masked(text))
    heading, line, indent = excerpt.groups()
    caret = " " * len(printable(masked(line[: len(indent)]))) + "^"
    lines = (printable(masked(each)) for each in (text[: excerpt.start()], heading, line, caret))
    return "\n".join(lines)


class _Described(reprlib.Repr):
    def repr_dict(self, x: object, level: int) -> str:
        return self.repr_instance(x, level)

    def repr_instance(self, x: object, level: int) -> str:
        if x is None or isinstance(x, Number):
            return super().repr_instance(x, level)
        return f"<{type(x).__name__}>"


def described(value: object) -> str:
    """A short `repr` of a wrong argument.

    A dict or another object shows only its type, since it may be credentials in the wrong place.
    """
    return _Described().repr(value)
