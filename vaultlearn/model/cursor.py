"""How far a log has been read, and what it gave."""

from msgspec import Struct, field


class Cursor(Struct, frozen=True, omit_defaults=True):
    parser: int = 0  # the version of the readers that read it
    reader: str = ""  # empty for a file in no known format
    size: int = 0
    offset: int = 0  # where the next read may start, if the file has only grown
    fingerprint: str = ""  # of the bytes before the offset
    memo: dict[str, str] = field(default_factory=dict)
    has_turns: bool = False
    sessions: tuple[str, ...] = ()
    skipped: dict[str, int] = field(default_factory=dict)
    problem: str = ""  # why the file could not be read
