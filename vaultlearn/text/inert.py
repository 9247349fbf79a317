"""Makes untrusted text harmless in a note: no link, embed, tag, HTML, fetch or plugin command comes of it."""

import re

from vaultlearn.text.terminal import one_line, printable

_CODE_SPAN = re.compile(r"(?<![`\\])`([^`]{1,300})`(?!`)")
_URL = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]{0,20}://|www\.)(?:[^\s`]{0,270}[^\s`.,;:!?)\]\"'])?)")
_MARKUP = re.compile(
    r"(?=[\\`\[\]<>#$|~*&%=^_])(?:"  # which passes over most characters at once
    r"[\\`\[\]<>#$|~*]|&(?=#?\w{1,32};)|%(?=%)|(?<=%)%|=(?==)|\^(?=[\w-]++$)|(?<![^\W_])_|_(?![^\W_]))"
)
_BLOCK_MARKER = re.compile(r"^(\d{0,9}?)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")
_ESCAPE_OR_CODE = re.compile(r"\\([!-/:-@\[-`{-~])|`[^`]{1,300}`")


def prose(text: str) -> str:
    """One line of Markdown that shows the text as it is. `Code spans` stay code, and addresses become code."""
    pieces = _CODE_SPAN.split(_without_templater(one_line(text)))
    line = "".join(_code(piece) if index % 2 else _words(piece) for index, piece in enumerate(pieces))
    return _BLOCK_MARKER.sub(lambda marker: f"{marker[1]}\\{marker[2]}", line.replace("``", "` `"), count=1)


def plain(markdown: str) -> str:
    """Undoes the escapes of `prose`."""
    return _ESCAPE_OR_CODE.sub(lambda found: found[1] or found[0], one_line(markdown))


def fence(label: str, text: str) -> str:
    """A block that the text can't close. `label` is our own first line, since Dataview runs a block starting `=`."""
    content = _without_templater(printable(f"{label}\n{text}")).rstrip()
    marks = "`" * max(3, 1 + max(map(len, re.findall("`+", content)), default=0))
    return f"{marks}text\n{content}\n{marks}"


def property_text(text: str) -> str:
    return re.sub(r"\[(?=\[)|\](?=\()", r"\g<0> ", _without_templater(one_line(text)))


def _without_templater(text: str) -> str:
    # Templater runs its commands wherever they stand, and an escape would render back to the same characters.
    return text.replace("<%", "< %")


def _code(content: str) -> str:
    return _words(content) if content.lstrip().startswith(("=", "$=")) else f"`{content}`"


def _words(text: str) -> str:
    pieces = _URL.split(text) if "://" in text or "www." in text else [text]
    return "".join(f"`{piece}`" if index % 2 else _escaped(piece) for index, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", text.replace("::", ": :").replace("::", ": :"))
