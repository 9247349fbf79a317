"""Bytes to text, for files that people save from any editor."""

import codecs


def decode_text(raw: bytes) -> str:
    """UTF-8 with or without a BOM, or UTF-16 with one. Raises UnicodeDecodeError for anything else."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    return raw.decode("utf-8-sig")
