"""The spellings of a number. The patterns serve both Python and Arrow, and ignore case."""

import math
from decimal import Context, Decimal

import pyarrow as pa
import pyarrow.compute as pc

_MINUS = "\N{MINUS SIGN}"
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = f"[-+{_MINUS}]?"


def _whole(thousands: str) -> str:
    return rf"(?:\d+|[1-9]\d?\d?(?:[{thousands}{_SPACES}]\d\d\d)+)"


def _number(mark: str, thousands: str) -> str:
    digits = rf"(?:{_whole(thousands)}(?:[{mark}]\d+)?|[{mark}]\d+)"
    return rf"{_SIGN}(?:{digits}(?:e[-+]?\d+)?|inf|infinity|nan)"


def _above(limit: int) -> str:
    """The larger integers that have as many digits."""
    digits = str(limit)
    return "|".join(
        rf"{digits[:i]}[{int(digit) + 1}-9]\d{{{len(digits) - 1 - i}}}"
        for i, digit in enumerate(digits)
        if digit != "9"
    )


# By the decimal mark.
NUMBER = {"point": _number(".", ","), "comma": _number(",", ".")}
INTEGER = {"point": _SIGN + _whole(","), "comma": _SIGN + _whole(".")}

ANY = "|".join(NUMBER.values())
PLAIN = r"-?(?:0|[1-9]\d{0,14})"
TWO_WAYS = rf"{_SIGN}[1-9]\d?\d?[.,]\d\d\d"
_ADDRESS = r"\.".join([r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"] * 4)
CODE = rf"0\d+(?:[.,]\d+)?(?:e\d+)?|\+\d{{7,}}|-?\d{{20,}}|{_above(2**63 - 1)}|{_ADDRESS}"
"""Text that only looks like a number: `007`, `0704.0001`, a telephone number, a long id, an IP."""
DOUBTFUL = r"[-+]?(?:\d*[.,]?\d+e[-+]?\d{3,}|\d+[.,]\d{18,}|\d{3,}[.,]\d{15,}|\d{10,}[.,]\d+)"
"""A fraction that may be too large, too small or too long for float64."""
LONG = rf"{_SIGN}(?:\d{{17,}}|{_above(2**53)}|\d{{1,3}}(?:[.,{_SPACES}]\d\d\d){{5,}})"
"""An integer that float64 may round."""


def survives_as_float(text: str) -> bool:
    """Whether float64 gives the number back, when it is printed with as many digits."""
    written = Decimal(text.replace(",", "."), Context(traps=[]))
    if not math.isfinite(stored := float(written)):
        return False
    digits = Context(prec=len(written.as_tuple().digits))
    return written in (Decimal(repr(stored)), digits.create_decimal_from_float(stored))


def respelled(text: pa.Array, decimal: str, whole: bool) -> pa.Array:
    """As Arrow reads numbers. Anything else is made unreadable, so `1,5` never becomes 15."""
    is_number = pc.match_substring_regex(text, f"^(?:{NUMBER[decimal]})$", ignore_case=True)
    thousands = "," if decimal == "point" else "."
    plain = pc.replace_substring_regex(text, rf"^\+|[{thousands}{_SPACES}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), _MINUS, "-")
    if whole:
        plain = pc.replace_substring_regex(plain, r"\.0+$", "")
    return pc.if_else(is_number, plain, "?")
