"""JSON as logs really hold it: with bad bytes, unpaired surrogates and content in several shapes."""

import json
import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

ANY = msgspec.json.Decoder()
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(msgspec.Struct, gc=False):
    """The few fields that a reader wants of a record. The rest is skipped without being decoded."""


class CamelRecord(Record, rename="camel"):
    pass


def decode(raw: bytes, decoder: msgspec.json.Decoder[T]) -> T | None:
    """None for what is not JSON, is nested too deeply, or doesn't have the decoder's shape."""
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            return None
        except ValueError:
            return decoder.decode(_mended(raw))
    except (ValueError, RecursionError):
        return None


def decode_object(text: str) -> dict[str, Any]:
    """Empty unless the text is a JSON object."""
    value = decode(text.encode(errors="replace"), ANY) if text.startswith("{") else None
    return value if isinstance(value, dict) else {}


def text_of(content: Any) -> str:
    """The text of a string, a block or a list of either."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if text and isinstance(text, str))


def _mended(raw: bytes) -> bytes:
    value = json.loads(raw.decode("utf-8-sig", errors="replace"), strict=False, parse_constant=lambda _: None)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
