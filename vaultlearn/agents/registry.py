"""One row for each agent: where it keeps things, what it calls its tools, and how it takes hooks.

A place is a tuple of paths, of which the first that can be filled in counts. `$NAME` at the start is a variable that
must be set, `~` is the home folder, and `{own}` is the agent's own folder. A place of logs may also start with
`{apps}` (the folder for applications' data), `{editor}` (the user folder of VS Code or a fork of it) or `{vault}`.
"""

import os
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType, SimpleNamespace

# The arguments in which tools take a command, the folder to run it in, a file, and a patch.
COMMAND_FIELDS = ("command", "cmd", "input")
FOLDER_FIELDS = ("workdir", "dir_path", "working_directory", "cwd")
PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file", "filename", "paths")
PATCH_FIELDS = ("input", "patch", "patchText", "command")


# Plain classes, since importing dataclasses or typing would take a fifth of a hook's time.
class Logs:
    """A file, or a folder whose logs have one of the suffixes, or else match one of the `only` globs."""

    def __init__(self, *place: str, suffixes: str = ".jsonl", only: str = "") -> None:
        self.place = place
        self.suffixes = tuple(suffixes.split())
        self.only = tuple(only.split())


class Hooks:
    """`own_file` is in the agent's own folder. `events` maps its name for each event to ours."""

    def __init__(self, own_file: str, project_file: str, events: dict[str, str], trust_step: str) -> None:
        self.own_file = own_file
        self.project_file = project_file
        self.events = events
        self.trust_step = trust_step  # what the person does before new hooks run

    @property
    def is_plugin(self) -> bool:
        return not self.own_file.endswith(".json")


class Agent(SimpleNamespace):
    title: str
    own: tuple[str, ...] = ()  # the place of its own folder
    logs: tuple[Logs, ...]
    tools: Mapping[str, str] = MappingProxyType({})  # by action, its names that are not among the common ones
    instructions: tuple[str, ...] = ()  # the names of the files that it loads, preferred one first
    commands: tuple[str, ...] = ()  # globs of the templates that it logs as if typed; they may start with `{project}`
    hooks: Hooks | None = None
    resume: str = ""  # the command that reopens a session, without the session's id

    def folder(self, home: str = "") -> str:
        return self.path(self.own, home)

    def path(self, place: tuple[str, ...], home: str = "") -> str:
        """Empty if no path can be filled in. Our variables say nothing about another `home`, such as Windows's."""
        for path in place:
            start, slash, rest = path.partition("/")
            if start.startswith("$"):
                start = "" if home else os.environ.get(start[1:], "")
            elif start == "{own}":
                start = self.folder(home)
            elif start == "~":
                start = home or start
            if start:
                return os.path.normpath(os.path.expanduser(start + slash + rest))
        return ""


_CLAUDE_AND_CODEX_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "PostToolUse": "result",
    "Stop": "stop",
    "SessionEnd": "end",
}
_GEMINI_EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "call",
    "AfterTool": "result",
    "PreCompress": "compacted",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
_CURSOR_EVENTS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "call",
    "postToolUse": "result",
    "postToolUseFailure": "failure",
    "preCompact": "compacted",
    "stop": "stop",
    "sessionEnd": "end",
}
_PLUGIN_EVENTS = {name: name for name in ("start", "prompt", "call", "result", "failure", "compacted", "stop", "end")}

AGENTS = {
    "claude": Agent(
        title="Claude Code",
        own=("$CLAUDE_CONFIG_DIR", "~/.claude"),
        logs=(Logs("{own}/projects"), Logs("{own}/history.jsonl")),
        tools={
            "shell": "PowerShell Monitor",
            "read": "NotebookRead",
            "edit": "MultiEdit NotebookEdit",
            "skill": "SlashCommand",
            "ask": "AskUserQuestion",
        },
        instructions=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        hooks=Hooks(
            "settings.json",
            ".claude/settings.local.json",
            _CLAUDE_AND_CODEX_EVENTS | {"PostToolUseFailure": "failure", "SubagentStart": "subagent"},
            "Claude Code runs hooks only in folders that you have trusted. Start a new session, and check /hooks.",
        ),
        resume="claude --resume",
    ),
    "codex": Agent(
        title="Codex",
        own=("$CODEX_HOME", "~/.codex"),
        logs=(
            Logs("{own}/sessions", suffixes=".jsonl .zst"),
            Logs("{own}/archived_sessions", suffixes=".jsonl .zst"),
            Logs("{own}/history.jsonl"),
        ),
        tools={
            "shell": "exec_command shell_command local_shell",
            "read": "view_image",
            "edit": "apply_patch",
            "agent": "spawn_agent",
            "ask": "request_user_input",
        },
        instructions=("AGENTS.override.md", "AGENTS.md"),
        commands=("{own}/prompts/*.md",),
        hooks=Hooks(
            "hooks.json",
            ".codex/hooks.json",
            _CLAUDE_AND_CODEX_EVENTS,
            "Codex skips a new or changed hook until you trust it: start Codex and open /hooks.",
        ),
        resume="codex resume",
    ),
    "gemini": Agent(
        title="Gemini CLI",
        own=("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
        logs=(
            Logs("{own}/tmp", only="*/chats/*.json*"),
            Logs("$GEMINI_CLI_HOME/.cache/.gemini/tmp", "~/.cache/.gemini/tmp", only="*/chats/*.json*"),  # sandboxed
        ),
        tools={
            "shell": "run_shell_command",
            "read": "read_many_files",
            "edit": "replace",
            "search": "list_directory grep_search search_file_content",
            "web": "google_web_search",
            "agent": "delegate_to_agent",
            "skill": "activate_skill",
            "ask": "ask_user",
        },
        instructions=("GEMINI.md",),
        hooks=Hooks(
            "settings.json",
            ".gemini/settings.json",
            _GEMINI_EVENTS,
            "Gemini CLI runs hooks only in folders that you have trusted (/permissions). Start a new session.",
        ),
        resume="gemini --resume",
    ),
    "cursor": Agent(
        title="Cursor",
        own=("~/.cursor",),
        logs=(
            Logs("{own}/projects", only="*/agent-transcripts/*.* */agent-transcripts/*/*.*"),
            Logs("{own}/chats", only="*/*/store.db"),
            Logs("$XDG_CONFIG_HOME/cursor/chats", "~/.config/cursor/chats", only="*/*/store.db"),
            Logs("{apps}/Cursor/User/globalStorage/state.vscdb"),
        ),
        tools={
            "shell": "run_terminal_cmd run_terminal_command",
            "edit": "StrReplace search_replace Delete delete_file",
            "search": "ripgrep_raw_search glob_file_search list_dir codebase_search file_search SemanticSearch",
            "ask": "AskQuestion",
        },
        instructions=("AGENTS.md",),
        hooks=Hooks(
            "hooks.json",
            ".cursor/hooks.json",
            _CURSOR_EVENTS,
            "Cursor runs a project's hooks only in a workspace that you have trusted. Start a new chat.",
        ),
        resume="cursor-agent --resume",
    ),
    "opencode": Agent(
        title="OpenCode",
        own=("$XDG_CONFIG_HOME/opencode", "~/.config/opencode"),
        logs=(Logs("$OPENCODE_DB", "$XDG_DATA_HOME/opencode", "~/.local/share/opencode", only="opencode*.db"),),
        tools={"edit": "patch", "search": "codesearch", "agent": "subagent", "ask": "question"},
        instructions=("AGENTS.md", "CLAUDE.md"),
        commands=(
            "{own}/command*/*.md",
            "{own}/command*/*/*.md",
            "{own}/opencode.json",
            "{project}/.opencode/command*/*.md",
            "{project}/.opencode/command*/*/*.md",
            "{project}/opencode.json",
        ),
        hooks=Hooks(
            "plugins/vaultlearn.js",
            ".opencode/plugins/vaultlearn.js",
            _PLUGIN_EVENTS,
            "OpenCode has no trust step. It loads the plugin when it next starts.",
        ),
        resume="opencode --session",
    ),
    "pi": Agent(
        title="Pi",
        own=("$PI_CODING_AGENT_DIR", "~/.pi/agent"),
        logs=(Logs("$PI_CODING_AGENT_SESSION_DIR", "{own}/sessions"),),
        instructions=("AGENTS.override.md", "AGENTS.md", "CLAUDE.md"),
        commands=("{own}/prompts/*.md", "{project}/.pi/prompts/*.md"),
        hooks=Hooks(
            "extensions/vaultlearn.ts",
            ".pi/extensions/vaultlearn.ts",
            _PLUGIN_EVENTS,
            "Pi loads a project's extensions only once you trust the project (/trust). Start a new session.",
        ),
        resume="pi --session",
    ),
    "copilot": Agent(
        title="Copilot CLI",
        own=("$COPILOT_HOME", "~/.copilot"),
        logs=(Logs("{own}/session-state"),),
        tools={"shell": "run_in_terminal", "edit": "str_replace_editor str_replace_based_edit_tool", "search": "rg"},
        resume="copilot --resume",
    ),
    "openclaw": Agent(
        title="OpenClaw",
        own=("$OPENCLAW_STATE_DIR", "$OPENCLAW_HOME/.openclaw", "~/.openclaw"),
        logs=(Logs("{own}/agents", suffixes=".jsonl .zst openclaw-agent.sqlite"),),
        tools={"shell": "exec", "agent": "sessions_spawn"},
    ),
    "cowork": Agent(
        title="Claude Cowork",
        logs=(
            Logs("{apps}/Claude/local-agent-mode-sessions", only="*/*/local_*/.claude/projects/*/*.jsonl"),
            Logs(
                "~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/local-agent-mode-sessions",
                only="*/*/local_*/.claude/projects/*/*.jsonl",
            ),
        ),
        tools={"shell": "mcp__workspace__bash"},
    ),
    "claudian": Agent(
        title="Claudian",
        logs=(Logs("{vault}/.claude/sessions"), Logs("{vault}/.claudian/sessions")),
        tools={"read": "open_note"},
    ),
    "vscode": Agent(
        title="VS Code Copilot Chat",
        logs=(
            Logs("{editor}/workspaceStorage", only="*/chatSessions/*.json*"),
            Logs("{editor}/globalStorage/emptyWindowChatSessions", suffixes=".json .jsonl"),
        ),
        tools={
            "shell": "copilot_runInTerminal",
            "read": "copilot_readFile",
            "edit": "copilot_replaceString copilot_multiReplaceString copilot_applyPatch copilot_insertEdit"
            " copilot_createFile vscode_editFile_internal",
            "search": "copilot_findFiles copilot_findTextInFiles copilot_searchCodebase copilot_listDirectory",
            "web": "copilot_fetchWebPage",
            "agent": "runSubagent",
        },
    ),
    "cline": Agent(
        title="Cline",
        own=("$CLINE_DIR", "~/.cline"),
        logs=(
            Logs("{own}/data", only="tasks/*/ui_messages.json sessions/*/*.messages.json"),
            Logs("{editor}/globalStorage/saoudrizwan.claude-dev/tasks", only="*/ui_messages.json"),
        ),
        tools={
            "shell": "run_commands",
            "read": "read_files",
            "edit": "editor editedExistingFile newFileCreated write_to_file replace_in_file",
            "search": "search_codebase searchFiles listFilesTopLevel listFilesRecursive",
            "ask": "ask_question",
        },
        commands=("~/Documents/Cline/Workflows/*.md", "{project}/.clinerules/workflows/*.md"),
    ),
    "roo": Agent(
        title="Roo Code",
        logs=(Logs("{editor}/globalStorage/rooveterinaryinc.roo-cline/tasks", only="*/ui_messages.json"),),
        tools={"edit": "appliedDiff insertContent searchAndReplace"},
    ),
    "kilo": Agent(
        title="Kilo Code",
        logs=(
            Logs("$XDG_DATA_HOME/kilo", "~/.local/share/kilo", only="kilo*.db"),
            Logs("{editor}/globalStorage/kilocode.kilo-code/tasks", only="*/ui_messages.json"),
        ),
    ),
}
HOOKS = {name: agent.hooks for name, agent in AGENTS.items() if agent.hooks}

_COMMON_TOOLS = {
    "shell": "bash shell sh terminal run_command execute_bash execute_command",
    "read": "read read_file view view_file",
    "edit": "edit edit_file write write_file create create_file",
    "search": "grep glob find ls list",
    "web": "fetch web_fetch web_search",
    "agent": "task agent",
    "skill": "skill",
}


def _tool_key(tool: str) -> str:
    return tool.lower().replace("_", "").replace("-", "")


_ACTIONS = {
    _tool_key(tool): action
    for tools in (_COMMON_TOOLS, *(agent.tools for agent in AGENTS.values()))
    for action, names in tools.items()
    for tool in names.split()
}


@lru_cache(maxsize=256)
def action_of(tool: str) -> str:
    """One of `model.session.Action`. Any agent's names count for all, since agents copy each other's tools."""
    key = _tool_key(tool)
    return _ACTIONS.get(key) or ("ask" if key.endswith("askuserquestion") else "other")
