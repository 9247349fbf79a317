"""What is known about common programs: which words name their commands, and what they do."""

import re
from functools import lru_cache

from vaultlearn.shell.parser import Command, program_name, unwrapped
from vaultlearn.text.words import word_set

VERBS = word_set("""
    activate add address adjust align amend analyse analyze answer append apply ask assert assume attach avoid base
    benchmark branch build bump call capture catch change check checkout choose cite clean clear close comment commit
    compare compile configure confirm connect consult continue convert copy cover create cut declare default define
    delete deploy describe disable do document double draft drop edit enable end ensure escape explain export extract
    fail fetch file finish fix follow force format generate get give go group handle hardcode implement import include
    indent inject inline install investigate keep kill label launch leave let limit link lint list load log look make
    mark match measure mention merge migrate mirror mock modify monitor move name note open pass pick pin place plan
    post prefer prefix prepare preserve print propose publish pull push put quote raise read rebase rebuild record
    refactor reference regenerate release remove rename replace reply report reproduce rerun research reset resolve
    respond restart retry return reuse revert review rewrite run save scan search send separate set share ship show
    sign simplify skip sort spawn specify split squash stage start stay stick stop store suggest summarise summarize
    switch sync tag take target tell test throw touch track translate treat trigger try type update upgrade use
    validate verify wait watch work wrap write
""")
# Nouns as often as verbs: "code and test" is no second request.
NOUNLIKE = word_set("""
    answer base branch build call change comment copy default document double draft end export file force format group
    import label limit link lint list load log match name note pass place plan post prefix record reference release
    report return search set stage store tag target test track type work
""")


TYPE_CHECKING = False  # hooks import this module, and have no time for `typing` or for compiling its patterns
if TYPE_CHECKING:
    from typing import Literal

    # ask: queries a service. publish: commits, pushes, merges, deploys or deletes.
    Purpose = Literal["ask", "set-up", "check", "publish", "other"]

PLUMBING = word_set("""
    . : [ [[ alias awk base64 basename bat break cat cd chmod cmp column comm command continue cp cut date declare df
    diff dir dirname du echo egrep eval exit export false fd file find grep head hexdump hostname id jq kill less ln
    local ls lsof man md5sum mkdir mktemp more mv nl od open paste pgrep pkill popd printenv printf ps pushd pwd read
    readlink realpath return rev rg rm rmdir sed seq set sha256sum shasum shift sleep sort source split ss stat strings
    tac tail tee test touch tr trap tree true type uname uniq unset wait wc where which whoami xxd yq foreach
    json.tool uuidgen
""")
CHORES = word_set("rm cp mv mkdir chmod ln source")  # plumbing that is a step when it names the same file each time
INTERPRETERS = word_set("bash sh zsh fish pwsh python python3 py node deno bun ruby perl php lua tsx ts-node")
WRITING_OPTIONS = word_set("-X --method --request")
# Programs whose first operand says what they do, so that `git stash push` is no `git push`.
SUBCOMMAND_PROGRAMS = word_set("""
    apt brew bun bundle cargo composer deno docker dotnet gh git glab go helm jj kubectl mise npm pip pnpm podman
    poetry systemctl terraform uv yarn
""")
SCRIPT_RUNNERS = word_set("bun mise npm pnpm yarn")  # `run` may stand before a script's name
_BARE_RUNNERS = word_set("bun pnpm yarn")  # they run a script or a package's program without `run` too
_RUNNER_COMMANDS = word_set("add build create dlx exec i init install link pm publish remove rm run test update why x")
MAX_LAUNCHES = 6
_UV_OPTIONS = """
    -p -w --python --extra --group --only-group --no-group --with --with-editable --with-requirements --from --project
    --directory --package --env-file --index
"""
# Each program that launches another: its subcommands that do, or "" for itself, and its options that take a value.
_LAUNCHING = {
    "npx": ("", "-p -w --package --workspace"),
    "bunx": ("", "-p --package"),
    "pnpx": ("", "--package"),
    "npm": ("exec,x", "-w --package --workspace --prefix"),
    "pnpm": ("exec,dlx", "-C -F --dir --filter --package"),
    "yarn": ("exec,dlx,run", "-p --cwd --package"),
    "bun": ("x,run", "-F --cwd --filter"),
    "uvx": ("", _UV_OPTIONS),
    "uv": ("run,tool run", _UV_OPTIONS),
    "poetry": ("run", "-C -P --directory --project"),
    "pipx": ("run", "--python --spec"),
    "conda": ("run", "-n -p --name --prefix --cwd"),
    "coverage": ("run", "--source --rcfile --include --omit"),
    "python": ("", "-W -X -c"),
    "bundle": ("exec", ""),
    "mise": ("exec,x", "-C --cd"),
    "go": ("tool", ""),
    "dotenv": ("", "-e -f"),
    "cross-env": ("", ""),
    "xvfb-run": ("", "-n -s"),
    **dict.fromkeys(("pipenv", "pdm", "hatch", "rye", "pixi"), ("run", "-e --env --environment")),
}
_LAUNCHERS = {f"{program} {way}".strip() for program, (ways, _) in _LAUNCHING.items() for way in ways.split(",")}
_VALUED_BY_PROGRAM = {program: options.split() for program, (_, options) in _LAUNCHING.items()}
_OTHER_NAMES = {"python3": "python", "py": "python", "pip3": "pip", "py.test": "pytest"}
_NO_COMMANDS = word_set("pytest mypy eslint prettier tsc gofmt goimports black curl wget ssh scp rsync tar sqlite3")
_GROUPS = word_set("run exec mod tool compose workspace pip pm")  # commands that only lead to another
_VALUED_OPTIONS = word_set("""
    -C -c -F -R -n --config --context --cwd --dir --filter --prefix --profile --project --repo --session
    --with --workspace
""")
_COMMAND_WORD = r"[a-z][a-z_:-]{0,29}(?:\d[a-z:-]{0,20})?"
_PROGRAM = r"[a-z_][\w.-]{0,39}"
_SCRIPT = r"[\w./-]{1,80}\.(?:sh|py|[cm]?[jt]s|rb|pl|php|ps1)"
_GIT_LOOKS = word_set("""
    blame branch cat-file check-ignore config describe diff for-each-ref grep log ls-files ls-remote ls-tree
    merge-base reflog remote rev-list rev-parse shortlog show show-ref status symbolic-ref
""")
_MANUALS = word_set("help version doc env")
_PURPOSES: "dict[Purpose, frozenset[str]]" = {
    "publish": word_set("""
        commit push merge deploy publish unpublish release delete remove rm destroy drop prune purge apply upload tag
        close reset write
    """),
    "ask": word_set("view list ls show status search diff checks capture watch logs get describe info whoami api"),
    "set-up": word_set("install i sync download setup bootstrap generate codegen migrate login up fetch tidy"),
    "check": word_set("""
        test tests lint fmt format check typecheck build verify vet validate clippy compile tsc pytest mypy pyright
        ruff black eslint prettier biome gofmt goimports jest vitest rspec rubocop phpunit tox nox shellcheck
    """),
}
# What any agent does unprompted: a sequence of these alone teaches nothing.
_EVERYDAY = (
    r"git (?!tag|submodule|lfs).*|gh (?:(?:pr|issue|repo) (?:view|list|diff|status|create|edit)|api)"
    r"|(?:go|cargo|dotnet|swift) (?:build|test|run|get|vet)|(?:npm|pnpm|yarn|bun) (?:test|install|add)|pytest|curl"
)


def invocations(command: Command) -> list[list[str]]:
    """The command's words, and those of what it launches: `uv run python -m pytest` is three."""
    found = [command.words] if command.words else []
    for words in found:
        if len(found) < MAX_LAUNCHES and (inner := launched(words)):
            found += (each.words for each in unwrapped([Command(words=inner)]) if each.words)
    return found


def launched(words: list[str]) -> list[str]:
    """The command that a launcher, an interpreter or a script runner is given, if it is given one."""
    name = plain_program(words[0])
    valued = _VALUED_BY_PROGRAM.get(name, ())
    may_follow = name in _VALUED_BY_PROGRAM or name in INTERPRETERS
    rest = words[1:] if may_follow else []
    if name in ("mise", "dotenv") and "--" in rest:
        return rest[rest.index("--") + 1 :]
    while rest:
        word, *rest = rest
        if name == "python" and (module := re.fullmatch(r"-[BEIOPbdqsuv]*m(.*)", word)):
            return [module[1], *rest] if module[1] else rest
        if word.startswith("-"):
            rest = rest[1:] if word in valued else rest
        elif any(f"{launcher} ".startswith(f"{name} {word} ") for launcher in _LAUNCHERS):
            name = f"{name} {word}"
        elif name in _LAUNCHERS or ((name in _BARE_RUNNERS or name in INTERPRETERS) and word not in _RUNNER_COMMANDS):
            return [word.rpartition("/")[2].partition("@")[0] or word, *rest]  # without a scope or a version
        else:
            break
    return []


def plain_program(word: str) -> str:
    """`.venv/bin/python3.12` is `python`."""
    name = word if "=" in word else program_name(word)
    return _OTHER_NAMES.get(name) or _OTHER_NAMES.get(name.rstrip("0123456789.") + "3", name)


def command_name(words: list[str]) -> str:
    """A command without its arguments: `git commit`, `npm run lint`. Empty for plumbing and throwaway scripts."""
    program = program_name(words[0])
    if program in PLUMBING or not re.fullmatch(_PROGRAM, program) or "--help" in words or "--version" in words:
        return ""
    operands = _operands(words[1:])
    if program in _LAUNCHERS and program not in INTERPRETERS:
        return command_name(inner) if (inner := launched(words)) else ""
    if program in INTERPRETERS and (name := _interpreted(program, words, operands)) is not None:
        return name
    path = [] if program in _NO_COMMANDS else _command_path(program, operands)
    if [program, *path] == ["gh", "auth", "status"]:
        return ""
    if [program, *path[:1]] == ["gh", "api"]:
        return _api_call_name(words)
    if program in _BARE_RUNNERS and path and path[0] not in _RUNNER_COMMANDS:
        path = ["run", path[0]]
    only_looks = (not path or path[0] in _GIT_LOOKS) if program == "git" else len(path) == 1 and path[0] in _MANUALS
    return "" if only_looks else " ".join([program, *path])


@lru_cache(maxsize=4096)
def purpose_of(name: str) -> "Purpose":
    if name == "npm ci" or (is_chore(name) and not name.startswith("rm ")):
        return "set-up"
    parts = {part.lower() for part in re.split(r"[\W_]|(?<=[a-z])(?=[A-Z])", name)}
    found = next((purpose for purpose, known in _PURPOSES.items() if parts & known), None)
    return found or ("check" if "lint" in name else "other")


@lru_cache(maxsize=4096)
def is_everyday(name: str) -> bool:
    is_query = name.startswith("tool ") and purpose_of(name) == "ask"
    return is_query or is_chore(name) or bool(re.fullmatch(_EVERYDAY, name))


def is_chore(name: str) -> bool:
    return name.partition(" ")[0] in CHORES


def _operands(arguments: list[str]) -> list[str]:
    """The first few words that are neither options nor their values."""
    operands, previous = [], ""
    for word in arguments[:10]:
        if word and word[0] != "-" and previous not in _VALUED_OPTIONS:
            operands.append(word)
        elif operands and word.startswith("-") and operands[-1] not in _GROUPS:
            break
        previous = word
    return operands


def _api_call_name(words: list[str]) -> str:
    """With what its path asks for: `comments` in `repos/o/r/pulls/7/comments`."""
    path = next((word for word in words if "repos/" in word), "").partition("?")[0].partition("repos/")[2]
    resource = [part for part in path.split("/")[2:5] if part.isalpha()][-1:]
    return " ".join(["gh api", *resource, *(["write"] if WRITING_OPTIONS.intersection(words) else [])])


def _interpreted(program: str, words: list[str], operands: list[str]) -> str | None:
    """None where the interpreter is used as a package manager."""
    if words[1:2] == ["-m"] and words[2:]:
        return command_name(words[2:])
    if operands and re.fullmatch(_SCRIPT, operands[0]) and not operands[0].startswith("/"):
        return " ".join([program, operands[0].removeprefix("./"), *_command_path("", operands[1:])[:1]])
    return None if program in ("bun", "deno") and operands and re.fullmatch(_COMMAND_WORD, operands[0]) else ""


def _command_path(program: str, operands: list[str]) -> list[str]:
    path: list[str] = []
    for word in operands[:3]:
        leads_on = not path or (path[-1] in _GROUPS and (program, path[-1]) not in (("go", "run"), ("cargo", "run")))
        names_action = len(path) == 1 and program != "git" and (program == "gh" or word in VERBS)
        if not re.fullmatch(_COMMAND_WORD, word) or not (leads_on or names_action):
            break
        path.append(word)
    return path
