"""The spellings of a date or a time. The patterns serve both Python and Arrow, and ignore case."""

import re

import pyarrow as pa

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    "(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR = r"(\d{4}|\d\d)"
_OPEN = (rf"(\d\d?)/(\d\d?)/{_YEAR}", r"(\d\d?)-(\d\d?)-(\d{4})")
# Each with the order of its three groups, where the spelling tells it.
_DATES: dict[str, str | None] = {
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)": "ymd",
    r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})": "dmy",
    r"([0-3]\d)\.([01]\d)\.(\d\d)": "dmy",
    rf"(\d\d?)\.?[- ]{_MONTH},?[- ]{_YEAR}": "dmy",
    rf"{_MONTH} (\d\d?),? (\d{{4}})": "mdy",
} | dict.fromkeys(_OPEN)
_ZONE = r"(z|utc|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?([ap]m)? ?{_ZONE}?)?"
_SPELLINGS = [(re.compile(date + _TIME, re.IGNORECASE), order) for date, order in _DATES.items()]

ANY = f"(?:{'|'.join(_DATES)}){_TIME}"
OPEN_ORDER = f"(?:{'|'.join(_OPEN)}){_TIME}"
DAY_FIRST = r"(?:1[3-9]|2\d|3[01])[-/]\d\d?[-/]\d\d.*"
MONTH_FIRST = r"\d\d?[-/](?:1[3-9]|2\d|3[01])[-/]\d\d.*"
TIMED = r".*\d:\d\d.*"
ZONED = rf".*\d:\d\d[^-+]*{_ZONE}"
NANOSECONDS = r".*:\d\d[.,]\d{7}.*"


def _iso(text: str | None, open_order: str, timed: bool) -> str | None:
    for spelling, order in _SPELLINGS:
        if text is None or not (found := spelling.fullmatch(text.lower())):
            continue
        date = dict(zip(order or open_order, found.groups(), strict=False))
        year, month = date["y"], date["m"]
        if len(year) == 2:
            year = ("19" if year >= "69" else "20") + year
        month = month if month.isdigit() else str(_MONTHS.index(month[:3]) + 1)
        day = f"{year}-{month:0>2}-{date['d']:0>2}"
        hour, minute, second, fraction, half, zone = found.groups("")[3:]
        if half and int(hour) <= 12:
            hour = str(int(hour) % 12 + (12 if half == "pm" else 0))
        fraction = f".{fraction}".rstrip("0").rstrip(".")
        time = f"T{hour:0>2}:{minute:0>2}:{second:0>2}{fraction}"
        time += "Z" if zone in ("z", "utc") else zone
        return day + time if timed or time != "T00:00:00" else day
    return text


def respelled(text: pa.Array, open_order: str, timed: bool) -> pa.Array:
    """In ISO 8601, with `open_order` for such as 01/02/2026. Anything else stays as it is."""
    coded = text.dictionary_encode()
    distinct = [_iso(each, open_order, timed) for each in coded.dictionary.to_pylist()]
    return pa.array(distinct, pa.string()).take(coded.indices)
