"""Bytes to text, for files that people save from any editor."""

import codecs
import json
import os

from vaultlearn.errors import VaultlearnError


def decode_text(raw: bytes, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, without any BOM. The standard library tells them apart, so hooks can use this too."""
    return raw.decode(json.detect_encoding(raw), errors)


def encode_like(raw: bytes, text: str, errors: str = "strict") -> bytes:
    """Undoes `decode_text(raw)`, for a file that must keep its encoding."""
    if raw.startswith(codecs.BOM_UTF16_BE):  # the codec that reads either byte order writes only this machine's
        return f"\ufeff{text}".encode("utf-16-be", errors)
    return text.encode(json.detect_encoding(raw), errors)


def read_within(path: str | os.PathLike[str], max_bytes: int) -> bytes | None:
    """None if there is no such file."""
    try:
        size = os.path.getsize(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if size > max_bytes or not os.path.isfile(path):
        limit = f"{max_bytes >> 20} MiB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
        raise VaultlearnError(f"{path} is over {limit}, or is no file.", "Shorten it, or move it aside.")
    with open(path, "rb") as file:
        return file.read()


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    """Empty if there is no such file."""
    try:
        return decode_text(read_within(path, max_bytes) or b"")
    except UnicodeError:
        raise VaultlearnError(f"{path} is not UTF-8.", "Save it as UTF-8.") from None


def read_small_file(path: str) -> str:
    """Its first 256 KiB, or nothing if it can't be read. For files that a hook merely consults."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return decode_text(file.read(1 << 18), "replace")
    except OSError:
        return ""
