from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Struct

from tests.support.mining import mine_in_memory
from vaultlearn.ledger.database import open_ledger
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.mining import clustering
from vaultlearn.mining.clustering import Similarity
from vaultlearn.mining.miner import Miner, MiningContext
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.reporting import Reporter
from vaultlearn.model.session import Session, Turn
from vaultlearn.sync import mine
from vaultlearn.text.words import stem
from vaultlearn.workspace.workers import Workers

CONTEXT = MiningContext({}, {}, None, None, "", None)


class Said(Struct, frozen=True):
    at: str
    text: str


def shared_words(said, members):
    return sum(len({*said.text.split()} & {*member.text.split()}) for member in members) / len(members) - 1


MINER = Miner(
    "said",
    1,
    Said,
    extract=lambda session: [Said(turn.at, turn.text) for turn in session.turns],
    aggregate=lambda _signals, context: [tuple(cluster) for cluster in context.clusters],
    similarity=Similarity(
        lambda said: dict.fromkeys(map(stem, said.text.split()), 1.0), lambda said: said.at, shared_words
    ),
    heeds={"fact"},
)


@pytest.fixture(autouse=True)
def _one_miner_with_a_short_memory(monkeypatch):
    monkeypatch.setattr(mine, "MINERS", {"said": MINER})
    for module in (clustering, mine):
        monkeypatch.setattr(module, "MAX_CLUSTERS_PER_TERM", 2)
        monkeypatch.setattr(module, "LATEST_MEMBERS", 1)


def session(name, *turns):
    events = tuple(Turn(f"{name}{minute}", f"2026-03-01T09:{minute:02}:00.000Z", text) for minute, text in turns)
    return Session(name, "claude", "2026-03-01T09:00:00.000Z", events=events)


def synced(ledger, *sessions, edited=()):
    """The clusters that the miner is handed."""
    workspace = SimpleNamespace(ledger=ledger, reporter=Reporter(), workers=Workers())
    for each in sessions:
        SessionStore(ledger).save(each)
    mine.extract_signals(workspace)
    return set(mine.aggregate(workspace, CONTEXT, edited, notes_changed=False))


def test_a_miner_is_handed_only_the_clusters_that_changed(tmp_path):
    with closing(open_ledger(tmp_path)) as ledger:
        assert len(synced(ledger, session("a", (1, "squash every merge"), (2, "tabs in makefiles")))) == 2
        [cluster] = synced(ledger, session("b", (3, "squash every branch")))
        assert [said.text for said in cluster] == ["squash every merge", "squash every branch"]
        assert synced(ledger) == set()
        assert len(synced(ledger, edited=None)) == 2
        [cluster] = synced(ledger, edited=[Lesson("k0000001", "fact", "rejected", "", "Merge it", "")])
        assert cluster[0].text == "squash every merge"


TEXTS = st.lists(st.sampled_from("abcdef"), min_size=2, max_size=4).map(" ".join)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("xyz"), TEXTS), min_size=1, max_size=25), st.randoms(use_true_random=False))
def test_clusters_do_not_depend_on_how_the_logs_arrived(tmp_path_factory, turns, chance):
    logs = {name: [(at, text) for at, (owner, text) in enumerate(turns) if owner == name] for name in "xyz"}
    with closing(open_ledger(tmp_path_factory.mktemp("ledger"))) as ledger:
        handed = synced(ledger, session("gone", (0, "a b c"), (30, "d e f")))
        for share in (chance.random(), 1):
            for name in chance.sample("xyz", 3):
                handed |= synced(ledger, session(name, *logs[name][: round(share * len(logs[name]))]))
        SessionStore(ledger).remove(["gone"])
        handed |= synced(ledger)
        at_once = set(mine_in_memory(MINER, [session(name, *logs[name]) for name in logs], CONTEXT))
        assert synced(ledger, edited=None) == at_once
        assert at_once <= handed
