"""The entry point."""

import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    # An agent waits for each hook, so it is answered before click is imported.
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        from vaultlearn.hooks.main import main as answer_hook

        answer_hook(arguments[1:])
        os._exit(0)  # all is written and closed, and tidying the interpreter up would take a tenth of the time
    if arguments[:1] == ["sync"]:
        from vaultlearn.cli.repeating import repeat_idle_sync

        if repeat_idle_sync(arguments):
            return
    from vaultlearn.cli.main import cli

    cli(prog_name="vaultlearn")


if __name__ == "__main__":
    main()
