"""How long an agent keeps its logs."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vaultlearn.sessions.decoding import decode_object
from vaultlearn.sessions.finding import Source
from vaultlearn.sessions.log import small_text
from vaultlearn.sessions.tools import arguments_of

_DEFAULT_DAYS = 30
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def days_kept(source: Source) -> float | None:
    """None if it is not known to delete them."""
    if source.agent == "claude":
        days = _settings(source.path.parent).get("cleanupPeriodDays")
        return days if isinstance(days, int) else _DEFAULT_DAYS
    if source.agent == "gemini":
        settings = _settings(source.path.parent)
        retention = arguments_of(arguments_of(settings.get("general", settings)).get("sessionRetention"))
        if retention.get("enabled") is False:
            return None
        age = re.fullmatch(r"(\d{1,6})([hdwm])", str(retention.get("maxAge")))
        return int(age[1]) * _DAYS_IN[age[2]] if age else _DEFAULT_DAYS
    return None


def _settings(folder: Path) -> Mapping[str, Any]:
    return decode_object(small_text(folder / "settings.json").strip())
