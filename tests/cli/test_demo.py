from tests.support.cli import Cli
from tests.support.git import subjects
from tests.support.history import contents


def test_the_demo_runs_the_whole_loop_and_leaves_the_home_folder_alone(home, tmp_path):
    output = Cli()("demo", "--vault", tmp_path / "tour").stdout
    assert subjects(tmp_path / "tour/vault")[0].startswith("Promote: ")
    assert "make check" in output.partition("vaultlearn recall")[2]
    assert [path for path in contents(home) if "vaultlearn" in path] == []


def test_the_demo_refuses_a_folder_that_holds_something(vault):
    assert "not an empty folder" in Cli()("demo", "--vault", vault, status=1).stderr
