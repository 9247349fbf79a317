"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from vaultlearn.cli.main import cli


class Cli:
    def __init__(self, vault=None):
        self.vault = vault

    def __call__(self, *arguments, status=0, input=None):
        """Returns click's result, having checked the exit status."""
        env = {"VAULTLEARN_VAULT": str(self.vault)} if self.vault else {}
        result = CliRunner().invoke(cli, [str(a) for a in arguments], env=env, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)
