"""Times as the model holds them: UTC with milliseconds, so that they sort as strings."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return stamp(datetime.now(UTC))


@lru_cache(maxsize=64)  # a call's times are read again to tell how long it took
def parse(at: str) -> datetime:
    """Reads an ISO date or time, as UTC where it has no offset."""
    moment = datetime.fromisoformat(at)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def shifted(at: str, seconds: float) -> str:
    try:
        return stamp(parse(at) + timedelta(seconds=seconds))
    except OverflowError:
        return at


def day(at: str) -> str:
    return at[:10]


def days_between(earlier: str, later: str) -> float:
    return (parse(later) - parse(earlier)).total_seconds() / 86_400


def stamp_of(at: str | float | None) -> str:
    """From ISO, or seconds or milliseconds since 1970. Empty for a time that is missing or makes no sense."""
    try:
        if isinstance(at, str):
            moment = parse(at)
            return at if at[4:20:3] == "--T::." and at[23:] == "Z" and at[20:23].isdigit() else stamp(moment)
        return stamp(datetime.fromtimestamp(at / 1000 if at > 1e11 else at, UTC)) if at else ""
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


def from_epoch(seconds: float) -> str:
    """Of a file's time, which may lie before 1970."""
    return stamp(datetime.fromtimestamp(max(seconds, 0), UTC))
