import shutil
import subprocess

import pytest

from tests.support.intake import Intake
from tests.support.logs import ran, read, said, write_log
from tests.support.shared import shared
from vaultlearn.text.projects import plain_origin
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.workspace import open_workspace


@pytest.fixture
def intake(tmp_path):
    return Intake(tmp_path / "vault")


@pytest.fixture
def projects_of(intake, tmp_path):
    """Writes a session for each folder, or folder and origin, and gives the projects of all so far."""
    written = []

    def take(*places, steps=lambda folder: []):
        for place in places:
            folder, origin = place if isinstance(place, tuple) else (place, "")
            agent = "codex" if origin else "claude"
            turns = [said("hello"), *steps(folder)]
            written.append(write_log(tmp_path / "logs", f"s{len(written)}", len(written), turns, folder, agent, origin))
        intake(tmp_path / "logs")
        return list(intake.projects().values())

    return take


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], check=True, capture_output=True)


@pytest.mark.parametrize(
    "origin",
    ["git@git.example:Acme/shop.git", "https://me:pw@git.example/acme/shop/", "ssh://git@git.example:22/acme/shop.git"],
)
def test_one_origin_has_many_spellings(origin):
    assert plain_origin(origin) == "git.example/acme/shop"


@pytest.mark.parametrize(
    "worktree",
    [
        "/home/ada/shop/.claude/worktrees/brave-otter",
        "/home/ada/shop/.worktrees/fix/src",
        "/home/ada/shop.worktrees/fix",
        "/home/ada/shop__worktrees/fix",
        "/home/ada/conductor/workspaces/shop/oslo",
        "/home/ada/.codex/worktrees/3f2a/shop",
        "/home/ada/.cursor/worktrees/shop/abc",
        "/home/ada/.warp/worktrees/shop/feat/audio",
        "/home/ada/shop/packages/web",
    ],
)
def test_worktrees_and_sub_folders_that_are_gone_fold_in(projects_of, worktree):
    assert projects_of(worktree, "/home/ada/shop") == ["shop", "shop"]


def test_folders_with_one_slug_stay_apart(projects_of):
    long = "/srv/" + "deep/" * 50 + "end"
    folders = ["/srv/my_app.v2", "/srv/my-app/v2", "C:\\code\\my app", "c:/code/my app/", "/srv/café", long]
    assert projects_of(*folders) == ["my_app.v2", "v2", "my app", "my app", "café", "end"]


def test_a_windows_worktree_folds_in(projects_of):
    assert projects_of("D:\\shop", "D:\\shop\\.claude\\worktrees\\otter") == ["shop", "shop"]


def test_a_home_folder_swallows_nothing(projects_of):
    assert projects_of("/home/ada", "/home/ada/shop") == ["ada", "shop"]


def test_namesakes_stay_apart_and_the_first_keeps_its_name(projects_of):
    assert projects_of("/zeta/api") == ["api"]
    assert projects_of("/acme/api", ("/x/api", "git@git.example:beta/api.git")) == ["api", "acme-api", "beta-api"]


def test_clones_are_one_by_origin_even_across_a_move_of_the_remote(projects_of):
    old, new = "git@git.example:old/shop.git", "https://git.example/new/shop"
    assert set(projects_of(("/a/shop", new), ("/b/copy", old), ("/a/shop", old), "/b/copy")) == {"shop"}


def test_clones_that_are_gone_are_known_by_their_files(projects_of):
    def steps(folder):
        return [read(f"{folder}/billing/{name}.py") for name in ("tax", "refund", "invoice")]

    assert projects_of("/laptop/shop", "/server/shop", steps=steps) == ["shop", "shop"]


def pushing(command="git push -u origin main", files=("tax", "refund", "invoice")):
    pushed = ran(command, output="To git.example:acme/shop.git\n   1a2b3c4..5d6e7f8  main -> main")
    return lambda folder: [*(read(f"{folder}/billing/{name}.py") for name in files), pushed]


@pytest.mark.parametrize(
    ("steps", "second"),
    [
        (pushing(), "shop"),
        (pushing("git push"), "shop"),
        (pushing(files=["tax"]), "shop2"),
        (pushing("git push upstream main"), "shop2"),
        (pushing("cd ../shop && git push"), "shop2"),
        (pushing("cat notes.txt"), "shop2"),
    ],
)
def test_clones_of_other_names_are_known_by_their_files_and_the_origin_that_git_prints(projects_of, steps, second):
    assert projects_of("/w/shop", "/w/shop2", steps=steps) == ["shop", second]


def test_a_clone_that_is_excluded_by_name_stays_out(projects_of, intake):
    projects_of("/w/shop", steps=pushing())
    intake.configure("[projects]\nexclude = ['shop2']")
    assert projects_of("/w/shop2", "/w/shop2", steps=pushing()) == ["shop"]


@pytest.mark.parametrize(
    ("settings", "projects"),
    [
        ("exclude = ['shop2']", ["shop"]),
        ("exclude = ['shop']", []),
        ("include = ['shop2']", ["shop2"]),
        ("include = ['shop*']", ["shop", "shop"]),
        ("aliases = {shop2 = 'legacy'}", ["shop", "legacy"]),
        ("aliases = {shop = 'store'}", ["store", "store"]),
    ],
)
def test_settings_still_reach_a_clone_by_the_name_that_it_lost(projects_of, intake, settings, projects):
    assert projects_of("/w/shop", "/w/shop2", steps=pushing()) == ["shop", "shop"]
    intake.configure(f"[projects]\n{settings}")
    assert projects_of() == projects


def test_real_checkouts_are_asked_and_remembered(projects_of, intake, tmp_path):
    main, worktree, clone = (tmp_path.resolve() / name for name in ("main", "hotfix", "second"))
    for repository in (main, clone):
        git("init", repository)
        git("-C", repository, "remote", "add", "origin", "git@git.example:acme/shop.git")
    git("-C", main, "commit", "--allow-empty", "-m", "start")
    git("-C", main, "worktree", "add", worktree)
    (main / "src").mkdir()
    assert projects_of(str(worktree), str(clone)) == ["shop", "shop"]
    shutil.rmtree(worktree)
    assert projects_of(str(worktree)) == ["shop"] * 3
    with open_workspace(intake.root) as workspace:
        assert Projects(workspace).known().name_at(str(main / "src")) == "shop"
        assert Projects(workspace).folders() == {"shop": [main, clone]}


def test_aliases_apply_to_what_is_already_stored(projects_of, intake):
    projects_of("/w/store", "/w/shop", "/w/mono/web", "/w/oldest")
    intake.configure("[projects.aliases]\nStore = 'shop'\n'/w/mono/*' = 'mono'\noldest = 'store'")
    assert projects_of() == ["shop", "shop", "mono", "shop"]


@pytest.mark.parametrize("pattern", ["diary", "Dia*", "/w/private", "*/private/*"])
def test_an_exclusion_removes_sessions_and_lifting_it_brings_them_back(projects_of, intake, pattern):
    projects_of("/w/shop", "/w/private/diary")
    intake.configure(f"[projects]\nexclude = ['{pattern}']")
    assert projects_of("/w/private/diary") == ["shop"]
    intake.configure("")
    assert projects_of() == ["shop", "diary", "diary"]


def test_a_filter_that_matches_nothing_says_where_we_looked(projects_of, intake, tmp_path):
    intake.configure("[projects]\ninclude = ['shoop']")
    assert projects_of("/w/shop") == []
    assert any("filters" in warning and str(tmp_path / "logs") in warning for warning in intake.warnings)


@pytest.mark.parametrize("history", ["chkit", "pressy"])
def test_a_real_history_of_worktrees_clones_and_a_rename_is_one_project(intake, history):
    intake(shared(f"corpus/histories/{history}"))
    assert len(set(intake.projects().values())) == 1


def test_an_excluded_projects_name_does_not_pass_to_its_namesake(projects_of, intake):
    intake.configure("[projects]\nexclude = ['api']")
    assert projects_of("/zeta/api", "/acme/api", "/zeta/api/src") == ["acme-api"]
    assert projects_of("/acme/api") == ["acme-api"] * 2


@pytest.mark.parametrize("spelling", ["c:\\code\\Shop", "/mnt/c/code/shop", "/c/code/shop", "/c:/code/shop/src"])
def test_a_windows_folder_is_one_project_however_it_is_spelled(projects_of, spelling):
    assert projects_of("C:\\code\\shop", spelling) == ["shop", "shop"]


def test_a_wsl_folder_is_the_same_from_windows(projects_of):
    assert projects_of("/home/ada/shop", "\\\\wsl.localhost\\Ubuntu\\home\\ada\\shop") == ["shop", "shop"]


@pytest.mark.parametrize(
    ("link", "pattern"), [("clients", "clients/*"), ("clients/pay", "clients/*"), ("clients/pay", "clients")]
)
def test_an_exclusion_holds_through_a_symbolic_link(projects_of, intake, tmp_path, link, pattern):
    (tmp_path / "disk/clients/pay/src").mkdir(parents=True)
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / "disk" / link)
    intake.configure(f"[projects]\nexclude = ['{tmp_path / pattern}']")
    assert projects_of(str(tmp_path / "disk/clients/pay/src"), "/w/shop") == ["shop"]
