"""The ways in which the same piece of work can be done, and which of them a tool call took."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vaultlearn.mining.steps import steps_of
from vaultlearn.model.session import ToolCall

TASTE = "taste"  # the property that names a preference's aspect and option


class Aspect(NamedTuple):
    domain: str
    when: str
    mention: str  # a pattern for a turn that is about this aspect
    statements: Mapping[str, str]  # by option


def _tools(purpose: str, *names: str) -> Aspect:
    return Aspect("tools", purpose, "|".join(names), {name: f"Use `{name}` for {purpose}." for name in names})


TOOLS = {
    "javascript-packages": _tools("managing JavaScript packages", "npm", "pnpm", "yarn", "bun"),
    "python-packages": _tools("managing Python packages", "pip", "uv", "poetry", "conda"),
    "containers": _tools("running containers", "docker", "podman"),
    "python-formatter": _tools("formatting Python", "black", "ruff"),
}
ASPECTS = {
    **TOOLS,
    "commit-prefix": Aspect("commit messages", "writing a commit message", "message|conventional|prefix|subject", {
        "typed": "Start a commit subject with its type, such as `fix:` or `feat:`.",
        "plain": "Write commit subjects as plain sentences, with no type prefix.",
    }),
    "commit-body": Aspect("commit messages", "writing a commit message", "message|body|short|long|line", {
        "with": "Give each commit message a body.",
        "without": "Keep each commit message to one line.",
    }),
    "commit-credit": Aspect("commit messages", "writing a commit message", "author|attribution|trailer|footer", {
        "with": "Credit the agent in commit messages.",
        "without": "Leave co-author lines out of commit messages.",
    }),
    "comments": Aspect("comments", "writing code", "comment", {
        "with": "Comment new code.",
        "without": "Write new code without explanatory comments.",
    }),
    "mocks": Aspect("tests", "writing tests", "mock|stub|fake|real", {
        "with": "Mock dependencies in tests.",
        "without": "Test with real dependencies, not mocks.",
    }),
    "file-names": Aspect("naming", "naming a file", "name|case", {
        case: f"Name files in {case}." for case in ("snake_case", "kebab-case", "camelCase")
    }),
}  # fmt: skip

_HEREDOC = re.compile(r"\A\$\(cat <<\W{0,2}\w+\W{0,2}\n|\n\s{0,8}\w+\s{0,8}\)\s*\Z")
_TYPED_SUBJECT = re.compile(r"[a-z]{2,10}(?:\([^)]{1,40}\))?!?: ")
_CODE_FILE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|cs|c|cc|cpp|swift|php)$")
_TEST_FILE = re.compile(r"(?:^|[/\\_.-])(?:tests?|specs?)[/\\_.-]", re.IGNORECASE)
_COMMENT = re.compile(r"^[ \t]{0,40}(?:#|//) ", re.MULTILINE)
_MOCK = re.compile(r"mock|\bpatch\(|\bstub|\b(?:jest|vi)\.fn\(", re.IGNORECASE)
_CASES = {"snake_case": "[a-z]_[a-z]", "kebab-case": "[a-z]-[a-z]", "camelCase": "^[a-z]+[A-Z]"}
MIN_LINES = 3  # a smaller edit says nothing by what it leaves out


def options_taken(call: ToolCall) -> dict[str, str]:
    """By aspect."""
    if call.action == "edit" and _CODE_FILE.search(call.subject[-8:]):
        return dict(_in_edit(call))
    return dict(_in_command(call)) if call.action == "shell" else {}


def _in_command(call: ToolCall) -> Iterator[tuple[str, str]]:
    for step in steps_of(call):
        program = step.name.split()[0].removesuffix("3")
        yield from ((name, program) for name, aspect in TOOLS.items() if program in aspect.statements)
        parts = [word for flag, word in zip(step.words, step.words[1:], strict=False) if flag in ("-m", "-am")]
        if step.name == "git commit" and (message := _HEREDOC.sub("", "\n".join(parts)).strip()):
            lines = [line for line in message.splitlines() if line.strip()]
            own = [line for line in lines if not line.lower().startswith("co-authored-by")]
            yield "commit-prefix", "typed" if _TYPED_SUBJECT.match(message) else "plain"
            yield "commit-body", _with(len(own) > 1)
            if "…" not in message:  # a message that the log cut has lost its end
                yield "commit-credit", _with(own != lines)


def _in_edit(call: ToolCall) -> Iterator[tuple[str, str]]:
    is_test = _TEST_FILE.search(call.subject[-200:])
    if call.detail.count("\n") + 1 >= MIN_LINES:
        yield (
            ("mocks", _with(_MOCK.search(call.detail)))
            if is_test
            else ("comments", _with(_COMMENT.search(call.detail)))
        )
    name = re.split(r"[/\\]", call.subject)[-1].split(".")[0]
    cases = [case for case, pattern in _CASES.items() if re.search(pattern, name)]
    if len(cases) == 1 and not is_test:
        yield "file-names", cases[0]


def _with(present: object) -> str:
    return "with" if present else "without"
