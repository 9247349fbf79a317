"""The entry point."""


def main() -> None:
    from vaultlearn.cli.main import cli

    cli(prog_name="vaultlearn")


if __name__ == "__main__":
    main()
