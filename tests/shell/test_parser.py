import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.shell.parser import parse_commands, simple_commands


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("make && ls -l | wc; pwd || true &", ["make", "ls -l", "wc", "pwd", "true"]),
        ("(cd web; npm test) 2>&1 >/dev/null", ["cd web", "npm test"]),
        ('echo "now $(date +%s) `id`"', ["date +%s", "id", "echo now $(…) $(…)"]),
        ('echo "\\">(a)" && python3&>log', ['echo ">(a)', "python3"]),
        ("diff <(ls a) b", ["ls a", "diff $(…) b"]),
        ("echo 'a && b' \"c; d\" e\\;f", ["echo a && b c; d e;f"]),
        ("cat <<'END' > notes\nrm -rf x\nEND\nls", ["cat", "ls"]),
        (
            "git commit -m \"$(cat <<'END'\nit's done :)\nEND\n)\" && git push",
            ["cat", "git commit -m $(…)", "git push"],
        ),
        ("bash <<END\ngit push\nEND", ["git push"]),
        ("CI=1 sudo -u me env A=b timeout -k 1 5s /bin/make all", ["/bin/make all"]),
        ("ls | xargs -n 1 rm -f", ["ls", "rm -f"]),
        ("/bin/zsh -lc 'cd a && sh -c \"git push\"'", ["cd a", "git push"]),
        ("eval 'git push'", ["git push"]),
        ("if true; then make; fi; for f in a b; do rm $f; done", ["true", "make", "rm $f"]),
        ("find . -exec rm {} \\;", ["find . -exec rm {} ;", "rm {}"]),
        ("git \\\n  push # && rm x\r\nls\r\n", ["git push", "ls"]),
        ("command -v git", ["command -v git"]),
        ("echo 'never closed", ["echo never closed"]),
    ],
)
def test_commands_are_found(line, expected):
    assert [" ".join(words) for words in simple_commands(line)] == expected


def test_wrappers_and_redirections_are_kept_beside_the_words():
    (command,) = parse_commands("HUSKY=0 sudo make 2>&1 >>log <input")
    assert (command.prefix, command.words, command.writes) == (["HUSKY=0", "sudo"], ["make"], ["log"])


@given(st.lists(st.text(), max_size=5))
def test_quoted_words_come_back_unchanged(arguments):
    assert simple_commands(shlex.join(["echo", *arguments])) == [["echo", *arguments]]


@pytest.mark.parametrize("piece", ["$(", "(", "`", '"', "$'\\", "eval ", "sudo ", "<<a\n"])
def test_deep_nesting_is_got_through(piece):
    assert simple_commands("ls;" + piece * 2000).count(["ls"]) == 1


def test_a_command_knows_whether_a_pipe_feeds_it():
    assert [command.piped for command in parse_commands("make |\n tail || ls |& wc")] == [False, True, False, True]
