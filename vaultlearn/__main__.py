"""The entry point."""

import atexit
import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    # Other agents, and old versions of Claude Code, run its hooks without their arguments. Our usage error would block.
    if not arguments and "CLAUDE_PROJECT_DIR" in os.environ and not sys.stdin.isatty():
        arguments = ["hook", "claude"]
    # An agent waits for each hook, so it is answered before click is imported.
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        from vaultlearn.hooks.main import main as answer_hook

        answer_hook(arguments[1:])
        os._exit(0)  # all is written and closed, and tidying the interpreter up would take a tenth of the time
    _collect_garbage_less()
    from vaultlearn.cli.main import cli

    cli(prog_name="vaultlearn")


def _collect_garbage_less() -> None:
    """What a command imports and loads lives until it ends, and searching that for cycles slowed it by a tenth."""
    gc.set_threshold(50_000, 25)
    atexit.register(gc.freeze)


if __name__ == "__main__":
    main()
