"""Times as people and spreadsheets spell them."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial

from traces.loose import as_time

LONGEST = 100
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_DIGITS_OF_A_DATE = re.compile(r"\d{8}|\d{14}")
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?\d{2,4}(?!\d)")
# dateutil would read "UTC+2" as POSIX does, with the sign turned round.
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)(?=[+-]\d)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# The years 1982 to 2119. A smaller number is a count or a duration.
_SPREADSHEET_DAYS = range(30_000, 80_000)
_NO_DATE = datetime(1, 1, 1)
# Others, such as CST and IST, name different zones in different countries.
_ZONE_HOURS = {
    "PST": -8,
    "PDT": -7,
    "MST": -7,
    "MDT": -6,
    "EST": -5,
    "EDT": -4,
    "CET": 1,
    "CEST": 2,
    "JST": 9,
}


class UnclearDate(ValueError):
    def __init__(self, spelling: str, reason: str) -> None:
        super().__init__(reason)
        self.spelling = spelling


def read_times(spellings: list[str]) -> list[datetime | None]:
    """Times from one source, which spells them all alike. UTC unless they give an offset.

    None where there is no date, as in "N/A" or "10:32".
    """
    day_first = _is_day_first(spellings)
    return [_read(spelling, day_first=day_first) for spelling in spellings]


def read_time(spelling: str) -> datetime | None:
    """None also where it is unclear."""
    try:
        return read_times([spelling])[0]
    except UnclearDate:
        return None


def _is_day_first(spellings: list[str]) -> bool:
    orders: set[bool] = set()
    unsettled = ""
    for spelling in spellings:
        if not (date := _DAY_AND_MONTH.search(spelling[:LONGEST])):
            continue
        first, second = int(date[1]), int(date[3])
        # No country writes the month first with dots.
        if first > 12 or second > 12 or date[2] == ".":
            orders.add(second <= 12)
        elif first != second:
            unsettled = unsettled or spelling
        if len(orders) > 1:
            raise UnclearDate(spelling, "has its day and month in another order than the dates before it")
    if unsettled and not orders:
        raise UnclearDate(unsettled, "could have the day or the month first")
    return True in orders


def _read(spelling: str, *, day_first: bool) -> datetime | None:
    if len(spelling) > LONGEST:
        raise UnclearDate(spelling, "is not a date")
    if not re.search(r"\d", spelling):
        return None
    if _NUMBER.fullmatch(spelling) and not _DIGITS_OF_A_DATE.fullmatch(spelling):
        return _from_number(float(spelling.replace(",", ".")))
    if time := as_time(spelling):
        return time
    # Imported late, since hooks start every turn and agents write ISO dates.
    from dateutil import parser

    try:
        parsed = parser.parse(
            _BEFORE_OFFSET.sub("", spelling),
            default=_NO_DATE,
            dayfirst=day_first and bool(_DAY_AND_MONTH.search(spelling)),
            tzinfos=partial(_offset, spelling),
        )
        return None if parsed.year == _NO_DATE.year else as_time(parsed.isoformat())
    except UnclearDate:
        raise
    except (ValueError, ArithmeticError):
        raise UnclearDate(spelling, "is not a date") from None


def _offset(spelling: str, zone: str | None, seconds: int | None) -> int:
    if seconds is not None or not zone:
        return seconds or 0
    if zone not in _ZONE_HOURS:
        raise UnclearDate(spelling, "names a time zone that is unknown, or has several meanings")
    return _ZONE_HOURS[zone] * 3600


def _from_number(number: float) -> datetime | None:
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    return as_time(number) if number > 1e8 else None
