"""Real git, as a user would run it."""

import subprocess

IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "core.quotepath=off")


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", *IDENTITY, *map(str, arguments)], cwd=folder, capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout.rstrip("\n")


def commit_all(folder, message="Save my work"):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)


def committed_paths(folder, commit="HEAD"):
    return sorted(git(folder, "show", "--name-only", "--no-renames", "--format=", commit).splitlines())


def subjects(folder, branch="HEAD"):
    return git(folder, "log", "--format=%s", branch).splitlines()


def add_hook(folder, name, script):
    hook = folder / ".git" / "hooks" / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    return hook
