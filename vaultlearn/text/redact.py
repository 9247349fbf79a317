"""Replaces secrets in free text and in JSON values. Commit hashes, UUIDs and paths are left alone."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from vaultlearn.text.secret_labels import LABELS, Span, labelled_secrets, names_a_digest
from vaultlearn.text.terminal import printable

# Every pattern takes linear time: it starts at a literal or at the start of a run, and its repeats are bounded or
# possessive. A pattern runs only on text that holds one of its cues, which keeps ordinary text cheap.

PLACEHOLDER = "[redacted]"

# Prefix, and the fewest characters that follow it.
_TOKEN_PREFIXES = {
    r"sk-|xai-|pplx-|nvapi-|tvly-|pypi-|dapi|key-(?=[0-9a-f]{32})": 20,
    r"(?:sk|rk)_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|cbt)-": 16,
    r"hf_|npm_|gsk_|r8_|sbp_|sb_secret_|lin_api_|ntn_|figd_|pcsk_|lsv2_|glsa_|glc_|pul-|tskey-|sntry[su]_": 24,
    r"do[opr]_v1_|shp(?:at|ca|pa|ss)_|dckr_pat_|rubygems_|pscale_(?:tkn|pw)_|sq0(?:atp|csp)-|PMAK-|NRAK-": 20,
    r"xox[abeoprs]-|xapp-|GOCSPX-|AIza|ATATT|AGE-SECRET-KEY-|hv[sb]\.|dp\.(?:pt|st|sa|ct)\.|ya29\.|SG\.|1//0": 16,
}
_TOKEN = "|".join(rf"(?:{prefix})[\w-]{{{least},}}+" for prefix, least in _TOKEN_PREFIXES.items())
_REFERENCE = re.compile(r"[$%<{\[(*=>]|\.{0,2}/|~|[A-Za-z]:[\\/]|\w{2,9}://|[A-Za-z_][\w.:?!]{0,99}[(\[<]")
_CODE_WORDS = re.compile(r"[A-Za-z_.:?!)\]}-]++|u?int\d+|[\d._]{1,7}")
_LEFT_BLANK = {"none", "null", "true", "false", "string", "password", "token", "secret", "undefined", "required"}


def _is_literal(value: str) -> bool:
    """Not a variable, a path, a call or a placeholder."""
    return not _REFERENCE.match(value) and value.lower() not in _LEFT_BLANK


def _looks_random(token: str) -> bool:
    """Tells a token from a name such as `sk-learn-compatible-wrapper`."""
    body = token[4:]
    return any(map(str.isdigit, body)) or body != body.lower() or not ("-" in body or "_" in body[5:])


def _is_base64(line: str) -> bool:
    return line.count("/") < 6 and 5 * sum(map(str.isupper, line)) > len(line) and line != line.upper()


class _Shape(NamedTuple):
    cues: tuple[str, ...]  # in lower case
    pattern: str  # its last named group is the secret, else the whole match
    holds: Callable[[str], bool] = bool  # of the secret


_SHAPES = (
    _Shape(
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:\s++|\\[nr]|[\w+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,99}+|[\w+/=]++(?=\s|\\n|-)"
        r"(?=(?:\s|\\[nr]){0,9}(?:-----END|=)))*+(?:-----END [A-Z0-9 ]{0,36}-----)?",
    ),
    _Shape(("private key",), r"(?:[A-Za-z0-9+/=]++|\\[nr]|[\r\n]++[ \t]*+)++(?:-----END [A-Z0-9 ]{0,36}-----)?",
           lambda found: "PRIVATE KEY" in found),  # the end of a key whose start was cut off
    _Shape(("://",), r"://[^\s:/@]{0,128}+:(?!\d{1,5}[/?])(?P<password>[^\s\"'`]{1,256})@(?=[\w\[$])", _is_literal),
    _Shape(("://",), r"://(?P<token>[\w-]{20,256}+)@"),
    _Shape(("hooks.slack", "/webhooks/"), r"(?:hooks\.slack\.com/\w{1,12}|/api/webhooks)/(?P<path>[\w/-]{20,}+)"),
    _Shape(("sig=", "signature=", "key="), r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature|key)=(?P<s>[\w%+/=-]{16,}+)"),
    _Shape(("bearer ", "basic "), r"(?i)(?:bearer|basic) (?P<token>[\w.~+/=-]{12,}+)",
           lambda token: _is_literal(token) and not _CODE_WORDS.fullmatch(token)),
    _Shape(("authorization",), r"(?i)authorization\\?[\"']?: ?\\?[\"']?(?:\w{3,9} )?(?P<token>[\w.~+/=-]{12,}+)"),
    _Shape(("cookie:",), r"(?i)cookie: ?(?P<jar>[\w.-]{1,64}+=[^\n\"']{8,}+)"),
    _Shape(("--pass",), r"""--pass(?:word|wd|phrase) ["']?(?P<password>(?<=")[^"\n]{4,256}+|(?<=')[^'\n]{4,256}+)""",
           _is_literal),
    _Shape(("curl ",), r" (?:-u|--user) ?[\"']?[\w.@-]{1,64}+:(?P<password>[^\s\"']{3,}+)", _is_literal),
    _Shape(("mysql", "mariadb", "sshpass", " login "),
           r"(?:(?:mysql|mariadb)[^\n|;&]{0,120}? -p|(?:sshpass| login)[^\n|;&]{0,120}? -p )[\"']?(?P<p>[^\s\"']{4,}+)",
           _is_literal),
    _Shape(("redis-cli ",), r"redis-cli[^\n|;&]{0,120}? -a [\"']?(?P<password>[^\s\"']{4,}+)", _is_literal),
    _Shape(("identified by", "with password"), r"(?i)(?:identified by|with password) '(?P<password>[^'\n]{1,256}+)'"),
    _Shape(("<password>",), r"(?i)<password>(?P<password>[^<\n]{1,256}+)</", _is_literal),
    _Shape(('"auth"',), r'"auth": ?"(?P<login>[\w+/=]{16,}+)'),
)  # fmt: skip
_SHAPE_CUES = {cue for shape in _SHAPES for cue in shape.cues}
_ANY_CUE = AhoCorasick({*LABELS, *_SHAPE_CUES}, store_patterns=True, implementation=Implementation.DFA)

# These are looked for only in long runs of token characters, which are quickest found in a mask of the text.
_MASK = bytes(ord("x" if chr(code).isalnum() or chr(code) in "_.+/=:-" else " ") for code in range(256))
_RUN = b"x" * 20
_RUN_SHAPES = (
    _Shape((), rf"(?<![A-Za-z0-9])(?:{_TOKEN})(?:\.[\w-]{{12,}}+)*+", _looks_random),
    _Shape((), r"(?<![A-Za-z0-9])(?:(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}|SK[0-9a-f]{32})(?![A-Za-z0-9])"),
    _Shape((), r"(?<![\w-])eyJ[\w-]{10,}+(?:\.[\w-]++){0,4}+"),
    _Shape((), r"(?<!\d)\d{8,10}:AA[\w-]{30,}+"),
    _Shape((), r"^[A-Za-z0-9+/]{60,76}+={0,2}$", _is_base64),  # a line of a key whose header was cut off
)
_RUN_CUE = r"[A-Za-z0-9]{12}|[0-9A-Z][\w-]{15}"  # every token has such a stretch, and few paths do
_ANY_RUN_SHAPE = "|".join(shape.pattern for shape in _RUN_SHAPES)

# A bare token starts a word. One that is part of a path, a URL or a file's name does not.
_BARE_TOKEN = r"(?<![\w/\\.+@#%~-])(?!/(?![\w/]*+[+=]))[\w+/-]{20,}+={0,2}(?![\w\\]|\.\w| ?…)"
_PUBLIC_ID = r"(?:(?:srv)?toolu|call|msg|req|resp|ses|prt|rs|fc|run|thread|evt|cus|price|prod|pk)_|chatcmpl-|sha\d+-"
_SYLLABLES = r"[A-Z]?(?=[a-z]{0,3}[aeiouy]|(?<=[AEIOU]))[a-z]{3,}+|(?<![a-z\d])[A-Z]{3,}+(?![a-z\d])|[_/-]"
_COMMIT_HASH_CHARS = (40, 64)


def redact(text: str) -> str:
    return redact_part(text, 0, len(text))


def redact_name(name: str) -> str:
    """For an id, which may well look random and must stay distinct."""
    return redact_part(name, 0, len(name), bare_tokens=False)


def redact_part(text: str, start: int, end: int, *, bare_tokens: bool = True) -> str:
    """`text[start:end]`, with no piece left of a secret that reaches across either cut."""
    kept = ""
    for secret_start, secret_end in sorted(_secrets(text, end, bare_tokens)):
        if secret_end <= start or secret_start >= end:
            continue
        if secret_start > start or not kept:
            kept += text[start : max(start, secret_start)] + PLACEHOLDER
        start = secret_end
    return kept + text[start:end]


def _secrets(text: str, limit: int, bare_tokens: bool) -> Iterator[Span]:
    """All that start before `limit`, and perhaps others."""
    # Offsets must hold: İ is the one letter whose lower case is longer. The search takes no unpaired surrogate.
    lowered = text.lower() if text.isascii() else text.replace("İ", "I").lower().encode(errors="replace").decode()
    if cues := _ANY_CUE.find_matches_as_strings(lowered, True):
        for shape in _shapes_with(frozenset(cues)):
            yield from _spans(shape, text)
        yield from () if _SHAPE_CUES.issuperset(cues) else labelled_secrets(text, lowered)
    mask, end = text.encode("ascii", "replace").translate(_MASK) + b" ", 0
    while 0 <= (start := mask.find(_RUN, end)) < limit:
        end = mask.find(b" ", start)
        if (shaped := _shaped_secrets(text[start:end])) is None:
            continue
        yield from ((start + first, start + last) for first, last in shaped)
        for token in _compiled(_BARE_TOKEN).finditer(text, start, end + 2) if bare_tokens else ():
            if _is_random(token[0]) and not names_a_digest(text, token.start()):
                yield token.span()


@lru_cache(maxsize=1024)
def _shapes_with(cues: frozenset[str]) -> list[_Shape]:
    return [shape for shape in _SHAPES if not cues.isdisjoint(shape.cues)]


@lru_cache(maxsize=2048)  # most runs are paths, which come up again and again
def _shaped_secrets(run: str) -> list[Span] | None:
    """None where it can't hold a token of any kind."""
    if not _compiled(_RUN_CUE).search(run):
        return None
    shapes = _RUN_SHAPES if _compiled(_ANY_RUN_SHAPE).search(run) else ()
    return [span for shape in shapes for span in _spans(shape, run)]


@lru_cache(maxsize=1024)
def _is_random(token: str) -> bool:
    """Less than half of it reads as words, and it is no commit hash, UUID or public id."""
    if _compiled(r"(?:0x)?[\da-fA-F]+").fullmatch(token):
        return len(token) >= 32 and len(token.removeprefix("0x")) not in _COMMIT_HASH_CHARS and not token.isdigit()
    if _compiled(_PUBLIC_ID).match(token) or not _compiled(r"[A-Za-z\d+]{10}").search(token):
        return False
    token = _compiled(r"(?<![A-Za-z\d])(?:[\da-f]{4,}+|[\dA-F]{4,}+|[\dTZ]++)(?![A-Za-z\d])").sub("", token)
    if "/" in token and _compiled(r"(?:^|/)[a-z_-]{3,}/").search(token):
        return False
    if max(map(len, _compiled("[_/-]").split(token))) < 10:
        return False
    alternations = len(_compiled(r"\d[A-Za-z]").findall(token))
    if token.islower() or token.isupper():
        has_words = _compiled(r"(?:^|[_-])[a-z]{4,}[_-][a-z]{3,}").search(token)
        return alternations >= 3 and len(token) >= 20 and not has_words
    readable = sum(map(len, _compiled(_SYLLABLES).findall(token))) / len(token)
    return readable < 0.4 + 0.1 * min(alternations, 3)


def _spans(shape: _Shape, text: str) -> list[Span]:
    found = _compiled(shape.pattern).finditer(text)
    return [match.span(match.lastgroup or 0) for match in found if shape.holds(match[match.lastgroup or 0])]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


MAX_NESTING = 32
_MAX_NAMED_SECRET_CHARS = 512


def redact_value(value: Any, name: str = "", depth: int = 0) -> Any:
    """`name` is the key that holds it. Raises ValueError past MAX_NESTING."""
    if depth > MAX_NESTING:
        raise ValueError(f"it nests more than {MAX_NESTING} deep")
    if isinstance(value, dict):
        return {redact(printable(key)): redact_value(item, key, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_value(item, name, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    if name == "arguments":  # JSON within JSON, whose escapes would hide a secret's shape
        with contextlib.suppress(json.JSONDecodeError, RecursionError):
            return redact_value(json.loads(value), "", depth + 1)
    if name.lower().endswith("id") or name in ("session", "task", "project", "branch"):
        return redact_name(printable(value))
    text = redact(printable(value))
    # A password has no shape of its own: only its key gives it away.
    named = f'{name}: "{text}"'
    return PLACEHOLDER if len(text) <= _MAX_NAMED_SECRET_CHARS and redact(named) != named else text
