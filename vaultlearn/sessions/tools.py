"""What a tool call did, in the same terms for every agent."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from vaultlearn.agents.registry import COMMAND_FIELDS, FOLDER_FIELDS, PATCH_FIELDS, PATH_FIELDS, action_of
from vaultlearn.model.session import Action
from vaultlearn.sessions.logfile import Fields, objects_in
from vaultlearn.shell.files import patched_files

_SUBJECT_FIELDS: dict[Action, tuple[str, ...]] = {
    "shell": COMMAND_FIELDS,
    "search": ("pattern", "query", "glob_pattern", "path", "dir_path", "target_directory"),
    "web": ("url", "query", "prompt", "search_term"),
    "agent": ("description", "message", "prompt", "task"),
    "skill": ("skill", "name", "command"),
    "other": ("command", "url", "query", *PATH_FIELDS, "subject", "description", "plan", "input"),
}
_FILE_FIELDS = (*PATH_FIELDS, "targetFile", "relativeWorkspacePath")
_WRITTEN_FIELDS = (
    "new_string", "newString", "newText", "new_str", "new_text", "content", "contents", "file_text", "new_source",
    "code_edit", "streamingContent", "diff",
)  # fmt: skip
_PATCH_START = "*** Begin Patch"
_ADDED_LINE = re.compile(r"^\+(.*)", re.MULTILINE)
_MAX_PATHS = 100


class Description(NamedTuple):
    """Not yet redacted or shortened."""

    action: Action
    subject: str = ""
    detail: str = ""
    paths: tuple[str, ...] = ()


def describe(tool: str, arguments: Any) -> Description:
    """`arguments` is an object, the JSON text of one, or a tool's free-form input."""
    fields = arguments if isinstance(arguments, dict) else Fields(arguments)
    if not fields and isinstance(arguments, str):
        fields = {"input": arguments}
    action = cast(Action, action_of(tool))
    if action in ("read", "edit"):
        return _describe_file_call("read" if fields.get("command") == "view" else action, fields)
    if action == "ask":
        asked = "\n".join(_first_text(question, ("question", "prompt")) for question in _each(fields, "questions"))
        return Description(action, asked, "\n".join(offered_options(fields)))
    subject = _first_text(fields, _SUBJECT_FIELDS[action])
    if action == "shell" and subject.startswith("apply_patch") and _PATCH_START in subject:
        return _describe_patch(subject)
    details = FOLDER_FIELDS if action == "shell" else ("path", "subagent_type", "args")
    return Description(action, subject, _first_text(fields, details))


def offered_options(fields: dict[str, Any]) -> list[str]:
    """The answers that the agent wrote for its own questions."""
    options = [option for question in _each(fields, "questions") for option in _items(question, "options", "choices")]
    return [_first_text(option, ("label",)) if isinstance(option, dict) else str(option) for option in options]


def _describe_file_call(action: Action, fields: dict[str, Any]) -> Description:
    patch = _first_text(fields, PATCH_FIELDS)
    if _PATCH_START in patch:
        return _describe_patch(patch)
    named = _items(fields, "paths", "include")[:_MAX_PATHS] or [_first_text(fields, _FILE_FIELDS)]
    paths = tuple([path for path in named if path and isinstance(path, str)])
    written = "\n".join([_first_text(edit, _WRITTEN_FIELDS) for edit in _each(fields, "edits")])
    return Description(action, paths[0] if paths else "", written, paths)


def _describe_patch(patch: str) -> Description:
    paths = tuple(dict.fromkeys(filter(None, patched_files(patch))))[:_MAX_PATHS]
    return Description("edit", paths[0] if paths else "", "\n".join(_ADDED_LINE.findall(patch, 0, 8000)), paths)


def _each(fields: dict[str, Any], name: str) -> Sequence[dict[str, Any]]:
    """Some tools take a list of edits or questions, and others the fields of a single one."""
    return objects_in(fields.get(name)) or [fields]


def _items(fields: dict[str, Any], *names: str) -> list[Any]:
    return next((items for name in names if isinstance(items := fields.get(name), list)), [])


def _first_text(fields: dict[str, Any], names: tuple[str, ...]) -> str:
    for name in filter(fields.get, names):
        if isinstance(value := fields[name], str):
            return value
        if isinstance(value, list):  # a command's words, perhaps a shell and its script
            words = [word for word in value if isinstance(word, str)]
            return words[2] if len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command") else shlex.join(words)
    return ""
