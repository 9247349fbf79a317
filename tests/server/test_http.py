import json
import threading
from contextlib import suppress

import httpx
import pytest
from fastapi.testclient import TestClient

from tests.support.cli import Cli
from tests.support.history import UV, contents, lesson_about
from tests.support.library import configure
from tests.support.served import client, served, settled
from vaultlearn.ledger.journals import Inbound
from vaultlearn.model.reporting import Reporter
from vaultlearn.server.http import create_app
from vaultlearn.server.receiving import Receiver
from vaultlearn.sync.run import sync
from vaultlearn.workspace.workspace import open_workspace


@pytest.fixture
def connect(monkeypatch):
    """From a token to a client of a server in this process, which syncs here too. The kill test runs real ones."""

    def sync_here(receiver):
        with open_workspace(receiver.vault) as workspace:
            return bool(sync(workspace, [Inbound(workspace.data_folder).folder]))

    monkeypatch.setattr(Receiver, "_sync", sync_here)
    app = create_app(Reporter(), 100_000, 1_000, None)
    return lambda token: client_of(app, token)


def client_of(app, token):
    return TestClient(app, headers={"Authorization": f"Bearer {token}"})


def token_for(cli, user):
    return cli.json("token", "add", user)["token"]


def message(number, text="Fix the rounding"):
    return {"id": f"m{number}", "role": "user", "content": text}


def episode(session, day, text=UV):
    said = {"role": "user", "content": text, "timestamp": f"2026-03-0{day}T09:00:00Z"}
    return {"session": session, "project": "shop-api", "outcome": "success", "messages": [said]}


def turns(cli):
    return {session["id"]: session["turns"] for session in cli.json("sessions")}


def test_sessions_become_a_lesson_that_is_recalled_and_rated(cli, connect):
    http = connect(token_for(cli, "ci"))
    first = http.post("/v1/episodes", json=episode("one", 1)).json()
    assert http.post("/v1/episodes", json=episode("one", 1)).json()["id"] == first["id"]
    batch = {"project": "shop-api", "messages": [{**episode("two", 2)["messages"][0], "id": 1}]}
    assert http.post("/v1/sessions/two/messages", json=batch).json() == {"stored": 1, "repeated": 0}
    assert http.post("/v1/sessions/two/messages", json=batch).json() == {"stored": 0, "repeated": 1}
    assert settled(http, http.post("/v1/sessions/two/commit").json()) == "done"
    assert turns(cli) == {"ci/one": 1, "ci/two": 1}
    assert settled(http, http.post("/v1/episodes", json=episode("one", 1, "Another run")).json()) == "done"
    assert turns(cli)["ci/one"] == 2

    lesson, question = lesson_about(cli, "pip", "ready"), {"text": "install rich with pip", "project": "shop-api"}
    feedback = {"lesson": lesson["id"], "helped": True}
    assert http.post("/v1/recall", json=question).json() == []
    assert http.post("/v1/feedback", json=feedback).status_code == 404
    cli("promote", lesson["id"])
    assert [found["id"] for found in http.post("/v1/recall", json=question).json()] == [lesson["id"]]
    assert http.post("/v1/feedback", json=feedback).status_code == 204
    note = cli.vault / cli.json("show", lesson["id"])["path"]
    as_promoted = note.read_text()
    note.write_text(as_promoted.replace("---\n", '---\navoid: "true"\n', 1))
    assert [found["avoid"] for found in http.post("/v1/recall", json=question).json()] == [True]
    note.write_text(as_promoted)

    cli("revert", lesson["id"])
    cli("promote", lesson["id"], "--personal")
    assert http.post("/v1/recall", json=question).json() == []
    assert http.post("/v1/feedback", json=feedback).status_code == 404


def test_a_tenant_can_read_or_touch_nothing_of_another(cli, connect, tmp_path):
    elsewhere = Cli(tmp_path / "elsewhere")
    elsewhere("init", elsewhere.vault)
    owner = connect(token_for(cli, "ann"))
    colleague, stranger = connect(token_for(cli, "ben")), connect(token_for(elsewhere, "ann"))
    owner.post("/v1/episodes", json=episode("one", 1))
    task = owner.post("/v1/episodes", json=episode("two", 2)).json()
    assert settled(owner, task) == "done"
    lesson_id = lesson_about(cli, "pip")["id"]
    cli("promote", lesson_id)

    for other in (colleague, stranger):
        assert other.get(f"/v1/tasks/{task['id']}").status_code == 404
        assert other.post("/v1/sessions/one/commit").status_code == 404
        assert other.post("/v1/sessions/ann%2Fone/commit").status_code == 404
        assert other.post("/v1/episodes", json=episode("../ann/one", 1)).status_code == 422
        assert settled(other, other.post("/v1/episodes", json=episode("one", 3, "Rename the module")).json()) == "done"
    assert turns(cli) == {"ann/one": 1, "ann/two": 1, "ben/one": 1}
    assert turns(elsewhere) == {"ann/one": 1}
    assert stranger.post("/v1/recall", json={"text": "install rich with pip"}).json() == []
    assert stranger.post("/v1/feedback", json={"lesson": lesson_id, "helped": False}).status_code == 404


def test_every_route_needs_a_live_token_and_only_its_hash_is_kept(cli, home, connect):
    made = cli.json("token", "add", "ci")
    assert not any(made["token"].encode() in content for content in contents(home).values())
    http = connect(made["token"])
    assert http.get("/v1/tasks/none").status_code == 404
    cli("token", "revoke", made["id"])
    assert cli.json("token", "list") == []
    routes = {path: methods for path, methods in http.get("/openapi.json").json()["paths"].items() if "/v1/" in path}
    assert len(routes) == 6
    for path, methods in routes.items():
        for method, description in methods.items():
            assert description["security"]
            assert http.request(method, path).status_code == 401


def test_secrets_are_redacted_before_they_are_stored(cli, home, connect):
    password, key = "hunter" + "2-EXAMPLE", "ghp_" + "a1B2" * 9
    call = {"id": "c", "function": {"name": "login", "arguments": json.dumps({"password": password})}}
    messages = [message(1, f"use {key} \ud83d"), {"id": 2, "role": "assistant", "tool_calls": [call]}]
    http, headers = connect(token_for(cli, "ci")), {"content-type": "application/json"}
    reply = http.post("/v1/sessions/s/messages", content=json.dumps({"messages": messages}), headers=headers)
    assert reply.json()["stored"] == 2
    stored = b"".join(contents(home).values())
    assert b"use [redacted]" in stored
    assert password.encode() not in stored
    assert key.encode() not in stored


def test_bad_large_deep_and_hasty_requests_are_refused_with_a_reason(cli):
    app = create_app(Reporter(), 50_000, 0.5, None)
    http, route = client_of(app, token_for(cli, "ci")), "/v1/sessions/s/messages"
    nameless = http.post(route, json={"messages": [{"role": "user", "content": "private words"}]})
    assert (nameless.status_code, "private" in nameless.text) == (422, False)
    assert "messages.0.id" in nameless.json()["problem"]
    assert http.post(route, content=iter([b" " * 30_000] * 2)).status_code == 413
    assert http.post(route, content="[" * 40_000, headers={"content-type": "application/json"}).status_code == 400
    call = {"id": "c", "function": {"name": "f", "arguments": "[" * 50 + "]" * 50}}
    assert "nests" in http.post(route, json={"messages": [{**message(1), "tool_calls": [call]}]}).text
    last = [http.get("/v1/tasks/none") for _ in range(20)][-1]
    assert (last.status_code, int(last.headers["retry-after"]) > 0) == (429, True)
    assert client_of(app, token_for(cli, "other")).get("/v1/tasks/none").status_code == 404


def test_acknowledged_messages_and_tasks_survive_a_kill_and_retries_count_once(cli):
    configure('[embedding]\nmodel = "lexical"')
    token, acknowledged, enough = token_for(cli, "ci"), [], threading.Event()

    def send(http, number):
        return http.post("/v1/sessions/s/messages", json={"messages": [message(number, f"Step {number}")]}).json()

    def keep_sending(http):
        with suppress(httpx.TransportError):
            for number in range(2_000):
                send(http, number)
                acknowledged.append(number)
                if number == 20:
                    enough.set()

    with served("--rate", 10_000) as (process, url):
        sender = threading.Thread(target=keep_sending, args=[client(url, token)])
        sender.start()
        assert enough.wait(120)
        task = client(url, token).post("/v1/sessions/s/commit").json()
        process.kill()
        sender.join()
    with served("--rate", 10_000, "--max-body", 50_000) as (_, url):
        assert url.startswith("http://127.0.0.1:")
        http = client(url, token)
        assert http.post("/v1/sessions/s/messages", content=iter([b" " * 30_000] * 2)).status_code == 413
        assert settled(http, task) == "done"
        assert all(send(http, number)["repeated"] for number in acknowledged)
        send(http, len(acknowledged))  # the one in flight, which may or may not have been stored
    cli("sync")
    assert turns(cli) == {"ci/s": len(acknowledged) + 1}
