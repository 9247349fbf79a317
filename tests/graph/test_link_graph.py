import pytest
from msgspec.structs import replace

from vaultlearn.graph.addresses import Addresses
from vaultlearn.graph.link_graph import LinkGraph, Meeting, Node
from vaultlearn.model.graph import NoteMention, Trail, VaultNote
from vaultlearn.model.lesson import Sighting

NOTES = [
    VaultNote("README.md", "README", ""),
    VaultNote("ideas/Café queues.md", "Café queues", "", links=("README.md",), personal_links=("README.md",)),
    VaultNote("library/Retries come in waves.md", "Retries come in waves", "", lesson_id="k3f9a2c1"),
    VaultNote("library/Jitter.md", "Jitter", "", links=("library/Retries come in waves.md",), lesson_id="m1234567"),
]
README, QUEUES, WAVES, JITTER = (note.path for note in NOTES)
ADDRESSES = Addresses({note.path: note.lesson_id for note in NOTES}, "/vault")


def trail(session, day, *paths, parent=""):
    at = f"2026-03-{day:02}T09:00:00.000Z"
    mentions = (
        NoteMention(f"/vault/{path}", "read", Sighting(path, session, "claude", at, "tool", path)) for path in paths
    )
    return Trail(session, at, parent, mentions=tuple(mentions))


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("/vault/README.md", README),
        ("/work/shop-api/README.md", None),
        ("/vault/ideas/../README.md", README),
        ("cafe\u0301 QUEUES", QUEUES),
        ("k3f9a2c1", WAVES),
        ("/vault/workshop/discovery/Retries come in waves.md", WAVES),
        ("C:\\Users\\me\\vault\\library\\Retries come in waves.md", WAVES),
        ("/work/shop-api/as I said in Retries come in waves.md", WAVES),
    ],
)
def test_a_mention_resolves_to_its_note(target, path):
    assert LinkGraph(NOTES, [], ADDRESSES).resolve(target) == path


def test_it_knows_when_a_pair_first_met_and_counts_forks_once():
    trails = [trail("a", 1, QUEUES), trail("b", 3, QUEUES, WAVES), trail("c", 5, QUEUES, WAVES)]
    graph = LinkGraph(NOTES, [*trails, trail("fork", 6, QUEUES, WAVES, parent="c")], ADDRESSES)
    assert graph.meetings(QUEUES) == {WAVES: Meeting("2026-03-03T09:00:00.000Z", sessions=2)}
    assert not graph.had_met(QUEUES, WAVES, before="2026-03-02")
    assert graph.had_met(WAVES, QUEUES, before="2026-03-04")
    assert graph.had_met(README, QUEUES, before="2026-01-01")


def test_following_a_link_of_ours_is_no_visit_and_following_the_persons_is():
    graph = LinkGraph(NOTES, [trail("a", 1, JITTER, WAVES, QUEUES, README)], ADDRESSES)
    assert (len(graph.visits(WAVES)), len(graph.visits(README))) == (0, 1)
    assert (graph.personal_links_to(WAVES), graph.personal_links_to(README)) == ([], [QUEUES])


def test_evidence_joins_a_note_to_its_session_and_through_it_to_a_project_files_and_other_notes():
    visit = replace(trail("a", 2, QUEUES), project="shop", files=("src/retry.py",))
    graph = LinkGraph(NOTES, [visit], ADDRESSES)
    graph.record("k3f9a2c1", "found again in", Sighting("r", "a", "claude", "2026-03-04", "agent", "Waves."))
    session = Node("session", "a")
    assert graph.targets(graph.note(WAVES), "found in", "found again in") == [session]
    assert graph.targets(session, "belongs to", "touched") == [("project", "shop"), ("file", "shop/src/retry.py")]
    assert graph.meetings("k3f9a2c1") == {QUEUES: Meeting("2026-03-04", sessions=1)}
    assert graph.visits(WAVES) == []
