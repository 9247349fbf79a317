import subprocess

import pytest

from vaultlearn.config.folders import data_folder
from vaultlearn.ledger.journals import Inbound
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.reporting import Reporter
from vaultlearn.server.receiving import Receiver
from vaultlearn.workspace.workspace import open_workspace


@pytest.fixture
def receiver(vault, monkeypatch):
    monkeypatch.setattr(Receiver, "_keep_syncing", lambda _: None)
    return Receiver(vault, Reporter())


def send(receiver, session, number=1, **fields):
    receiver.append("ci", session, fields, [{"id": number, "role": "user", "content": f"Step {number} of {session}"}])


def stored(cli, vault):
    cli("sync")
    with open_workspace(vault) as workspace:
        return {session.id: session for session in SessionStore(workspace.ledger).each()}


def test_the_last_outcome_counts_and_only_a_retry_shares_a_task(cli, vault, receiver):
    send(receiver, "run")
    outcomes = ("success", "failure", "success", "success")
    tasks = [receiver.commit("ci", "run", {"outcome": outcome}).id for outcome in outcomes]
    assert (len(set(tasks)), tasks[2]) == (3, tasks[3])
    assert stored(cli, vault)["ci/run"].reward == 1


def test_a_failed_sync_is_told_to_the_client_even_with_the_servers_output_closed(vault, monkeypatch):
    def closed(*_, **__):
        raise BrokenPipeError

    monkeypatch.setattr(subprocess, "run", closed)
    monkeypatch.setattr(Reporter, "notice", closed)
    assert Receiver(vault, Reporter())._sync() is False


def test_its_syncs_leave_the_news_for_the_person(cli, receiver):
    receiver.append("ci", "run", {}, [{"id": 1, "role": "user", "content": "Never commit generated files."}])
    assert receiver._sync()
    assert "Never commit generated files." in cli("sync").stdout


def test_each_session_gets_its_own_project(cli, vault, receiver):
    send(receiver, "nowhere")
    cli("sync")
    send(receiver, "first", origin="https://git.example/acme/ledger.git")
    send(receiver, "second", origin="https://git.example/acme/billing.git")
    send(receiver, "second", 2)
    projects = {name: session.project for name, session in stored(cli, vault).items()}
    assert (projects["ci/first"], projects["ci/second"]) == ("ledger", "billing")
    assert projects["ci/nowhere"] not in ("ledger", "billing")
    assert len(list(Inbound(data_folder(vault)).fields("ci/second", "origin"))) == 2
