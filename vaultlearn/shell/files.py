"""Which files a common program reads, changes or deletes, going by its arguments."""

from collections import namedtuple
from collections.abc import Sequence

from vaultlearn.shell.programs import plain_program
from vaultlearn.text.words import word_set

_CHANGERS = word_set("tee touch truncate unlink rmdir shred chmod patch set-content add-content out-file new-item")
_REMOVERS = word_set("rm rimraf trash del remove-item")
_COPIERS = word_set("cp scp rsync install ln copy-item")
_MOVERS = word_set("mv move-item")
_READERS = word_set("""
    cat tac head tail less more bat nl cut sort uniq diff cmp comm paste column strings xxd od hexdump base64 source .
    get-content type
""")
# Their first operand is a pattern or a script, unless an option gives that.
_FILTERS = word_set("grep egrep fgrep rg ag sed perl awk gawk jq yq")
_SCRIPT_OPTIONS = ("-e", "-f", "--regexp", "--file", "--expression", "--files")
_GREP_OPTIONS = "-e -f -m -A -B -C --regexp --file --include --exclude --exclude-dir"
_VALUED_OPTIONS = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "ag"), _GREP_OPTIONS),
    "rg": f"{_GREP_OPTIONS} -g -t -T -r --glob --type",
    "sed": "-e -f --expression --file",
    "perl": "-e -E -I -M",
    **dict.fromkeys(("awk", "gawk"), "-F -f -i -v"),
    **dict.fromkeys(("head", "tail"), "-n -c"),
    **dict.fromkeys(("cp", "mv", "ln", "install"), "-t -m --target-directory"),
    "rsync": "-e --exclude --include",
    "sort": "-o -k -t --output",
    "cut": "-d -f -c",
    "truncate": "-s",
    "curl": "-o -d -T -H -X --output --data --data-binary --upload-file",
    "wget": "-O --output-document",
    "git": "-C -c -m -b -B -s -e --source",
}
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")

# Lists of paths. `removes` go with all that they hold, and `finds` are what `find` hands on.
FileUse = namedtuple("FileUse", "changes reads removes finds", defaults=((), (), (), ()))


class _Arguments:
    """`-rn -e x` gives the options `-r`, `-n` and `-e`, the last with its value."""

    def __init__(self, program: str, words: Sequence[str]) -> None:
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        valued, remaining = _VALUED_OPTIONS.get(program, "").split(), iter(words)
        for word in remaining:
            if word == "--":
                self.operands += remaining
            elif word.startswith("--"):
                name, _, value = word.partition("=")
                self.options.append((name, value or (next(remaining, "") if name in valued else "")))
            elif word.startswith("-"):
                for end, letter in enumerate(word[1:], 2):
                    takes_a_value = f"-{letter}" in valued
                    self.options.append((f"-{letter}", (word[end:] or next(remaining, "")) if takes_a_value else ""))
                    # What follows sed's and perl's `-i` is a backup's suffix.
                    if takes_a_value or (letter == "i" and program in ("sed", "perl")):
                        break
            elif word:
                self.operands.append(word)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value]


def file_use(words: Sequence[str], fed: str = "") -> FileUse:
    """`fed` is the command's here-document."""
    program = plain_program(words[0]).lower()
    given = _Arguments(program, words[1:])
    operands = given.operands
    if program in _CHANGERS or given.has("--write", "--fix"):
        return FileUse(changes=operands)
    if program in _REMOVERS:
        is_recursive = program != "rm" or given.has("-r", "-R", "--recursive")
        return FileUse(changes=operands, removes=operands if is_recursive else ())
    if program in _COPIERS or program in _MOVERS:
        return _by_copy_or_move(program, given)
    if program in _FILTERS:
        return _by_filter(program, given)
    if program in _READERS:
        return FileUse(reads=operands, changes=given.values("-o", "--output"))
    if program in ("curl", "wget"):
        sent = (value[1:] for value in given.values("-d", "--data", "--data-binary") if value.startswith("@"))
        saved = given.values("-o", "--output", "-O", "--output-document")
        return FileUse(changes=saved, reads=[*sent, *given.values("-T", "--upload-file")])
    if program == "dd":
        named = {name: [value] for name, _, value in (operand.partition("=") for operand in operands) if value}
        return FileUse(changes=named.get("of", ()), reads=named.get("if", ()))
    if program == "git":
        return _by_git(given)
    if program == "find":
        return _by_find(words[1:])
    return FileUse(changes=patched_files("\n".join([fed, *operands])) if program == "apply_patch" else ())


def patched_files(patch: str) -> list[str]:
    return [line.partition(": ")[2].strip() for line in patch.splitlines() if line.startswith(_PATCH_HEADERS)]


def _by_copy_or_move(program: str, given: _Arguments) -> FileUse:
    folders = given.values("-t", "--target-directory")
    sources, targets = (given.operands, folders) if folders else (given.operands[:-1], given.operands[-1:])
    # A file's name has a dot in it, and a folder's mostly hasn't.
    folders = folders or [each for each in targets if each.endswith(".") or "." not in each.rpartition("/")[2]]
    arrivals = [f"{folder}/{source.rstrip('/').rpartition('/')[2]}" for folder in folders for source in sources]
    if program in _MOVERS:
        return FileUse(changes=targets + arrivals, removes=sources)
    return FileUse(changes=targets + arrivals, reads=() if program == "ln" else sources)


def _by_filter(program: str, given: _Arguments) -> FileUse:
    is_scripted = given.has(*_SCRIPT_OPTIONS) or (program == "perl" and given.has("-E"))
    files = given.operands if is_scripted and program not in ("jq", "yq") else given.operands[1:]
    if program in ("sed", "perl", "awk", "gawk", "yq") and given.has("-i", "--in-place", "--inplace"):
        return FileUse(changes=files)
    included = [name for name in given.values("--include", "-g", "--glob") if not name.startswith("!")]
    return FileUse(reads=() if given.has("--files") else [*files, *included, *given.values("-f", "--file")])


def _by_git(given: _Arguments) -> FileUse:
    action, *paths = given.operands or [""]
    if given.has("--cached", "--staged", "--dry-run", "--name-only", "--stat"):
        return FileUse()
    if action in ("rm", "mv"):
        return FileUse(changes=paths, removes=paths if action == "rm" else paths[:-1])
    if action in ("restore", "checkout"):
        return FileUse(changes=[path for path in paths if action == "restore" or "." in path])
    shown = paths if action in ("show", "diff", "blame") else paths[1:] if action == "grep" else ()
    return FileUse(reads=[path.rpartition(":")[2] for path in shown])


def _by_find(words: Sequence[str]) -> FileUse:
    first_test = next((at for at, word in enumerate(words) if word.startswith(("-", "!"))), len(words))
    roots = list(words[:first_test]) or ["."]
    names = [words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-name", "-iname")]
    is_narrowed = any(word in words for word in ("-path", "-regex", "-empty", "-mtime", "-mmin", "-newer", "-size"))
    found = [f"{root}/**/{name}" for root in roots for name in names or (["?"] if is_narrowed else [])] or roots
    return FileUse(removes=found if "-delete" in words else (), finds=found)
