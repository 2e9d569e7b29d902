"""Dates as people write them."""

import pandas as pd

from audit.core.errors import InputError
from audit.core.space import Array

DATE = r"\d{1,4}[-/. ]+(?:\d{1,2}|[a-z]{3,9})[-/. ]+\d{1,4}|[a-z]{3,9}\.? \d{1,2},? \d{4}"
SHAPE = rf"(?:{DATE})(?:[t ].*\d:\d\d.*)?"
ORDERS = (
    "%Y %m %d",
    "%d %m %Y",
    "%m %d %Y",
    "%d %m %y",
    "%m %d %y",
    "%d %b %Y",
    "%d %B %Y",
    "%d %b %y",
    "%b %d %Y",
    "%B %d %Y",
)
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def days(moments: pd.Series) -> Array:
    """Since 1970, in UTC where a zone is given."""
    since = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return (since / pd.Timedelta(days=1)).to_numpy(float, na_value=float("nan"))


def parse_dates(texts: pd.Series, name: object) -> Array | None:
    """The days of these lower-case texts, if one spelling reads them all."""
    if not len(texts) or not texts.iloc[:100].str.fullmatch(SHAPE).all():
        return None
    if (iso := pd.to_datetime(texts.str.upper(), format="ISO8601", errors="coerce", utc=True)).notna().all():
        return days(iso)
    spaced = texts.str.replace(r"[-/., ]+", " ", regex=True)
    spellings = [order + time for order in ORDERS for time in TIMES]
    fitting = [
        s for s in spellings if pd.to_datetime(spaced.iloc[:20], format=s, errors="coerce").notna().all()
    ]
    readings = [
        found for s in fitting if (found := pd.to_datetime(spaced, format=s, errors="coerce")).notna().all()
    ]
    if any(not reading.equals(readings[0]) for reading in readings):
        raise InputError(
            f"The dates in '{name}', such as {texts.iloc[0]}, could be day first or month first. "
            "Write them as 2024-12-31."
        )
    return days(readings[0]) if readings else None
