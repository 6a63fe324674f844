"""The spellings of a number. The patterns serve both Python and Arrow, and ignore case."""

import pyarrow as pa
import pyarrow.compute as pc

_MINUS = "\N{MINUS SIGN}"
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = f"[-+{_MINUS}]?"
_INT64_MAX = str(2**63 - 1)


def _whole(thousands: str) -> str:
    return rf"(?:\d+|[1-9]\d?\d?(?:[{thousands}{_SPACES}]\d\d\d)+)"


def _number(mark: str, thousands: str) -> str:
    digits = rf"(?:{_whole(thousands)}(?:[{mark}]\d+)?|[{mark}]\d+)"
    return rf"{_SIGN}(?:{digits}(?:e[-+]?\d+)?|inf|infinity|nan)"


# By the decimal mark.
NUMBER = {"point": _number(".", ","), "comma": _number(",", ".")}
INTEGER = {"point": _SIGN + _whole(","), "comma": _SIGN + _whole(".")}

ANY = "|".join(NUMBER.values())
PLAIN = r"-?(?:0|[1-9]\d{0,17})"
TWO_WAYS = rf"{_SIGN}[1-9]\d?\d?[.,]\d\d\d"
_TOO_LARGE = "|".join(
    rf"{_INT64_MAX[:i]}[{int(digit) + 1}-9]\d{{{18 - i}}}"
    for i, digit in enumerate(_INT64_MAX)
    if digit != "9"
)
CODE = rf"0\d+|\+\d{{7,}}|-?\d{{20,}}|{_TOO_LARGE}"
"""Digits that a number would not keep: `007`, a telephone number, a long identifier."""


def respelled(text: pa.Array, decimal: str, whole: bool) -> pa.Array:
    """As Arrow reads numbers. Anything else is made unreadable, so `1,5` never becomes 15."""
    is_number = pc.match_substring_regex(text, f"^(?:{NUMBER[decimal]})$", ignore_case=True)
    thousands = "," if decimal == "point" else "."
    plain = pc.replace_substring_regex(text, rf"^\+|[{thousands}{_SPACES}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), _MINUS, "-")
    if whole:
        plain = pc.replace_substring_regex(plain, r"\.0+$", "")
    return pc.if_else(is_number, plain, "?")
