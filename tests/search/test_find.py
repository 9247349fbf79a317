import time

import pytest

from tests.support.logs import ran, replied, said, write_log
from vaultlearn.config.folders import cache_folder, user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.search import keywords
from vaultlearn.search.embedder import OnnxEmbedder
from vaultlearn.sync.background import index_in_background
from vaultlearn.workspace import search

LEASE = "Always push with --force-with-lease, never with a plain force."
QUEUE = "The worker stalled because the broker drops idle connections after sixty seconds, so it needs a heartbeat."


@pytest.fixture
def logs(cli, tmp_path):
    logs = tmp_path / "logs"
    steps = [said("Rebase the billing branch"), replied("Rebased."), said(LEASE), ran("git push"), replied("Pushed.")]
    write_log(logs, "rebasing", 1, steps)
    write_log(logs, "stalling", 9, [said("Why does the worker hang?"), replied(QUEUE)], cwd="/work/mailer")
    cli("sync", "--source", logs)
    return logs


def texts(cli, *arguments):
    return [hit["text"] for hit in cli.json("search", *arguments)]


def test_a_turn_is_found_by_keyword_and_leads_to_its_exchange(cli, logs):
    [hit] = cli.json("search", "force-with-lease", "--type", "turn")
    assert hit == {**hit, "type": "turn", "text": LEASE, "project": "shop-api", "session": "rebasing", "path": None}
    assert list(hit) == ["type", "id", "text", "project", "session", "at", "path"]
    shown = cli("show", hit["id"][:8]).stdout
    for part in (
        "Rebased.",
        LEASE,
        "git push",
        "Pushed.",
        str(next(logs.rglob("rebasing*"))),
        "claude --resume rebasing",
    ):
        assert part in shown
    assert cli.json("show", hit["id"])["events"][1]["text"] == LEASE


def test_a_reply_is_found_by_meaning_and_nonsense_finds_nothing(cli, logs):
    assert texts(cli, "message queue disconnects inactive clients")[0] == QUEUE
    assert texts(cli, "message queue disconnects inactive clients", "--project", "shop-api") == []
    assert texts(cli, "sourdough") == []


def test_filters_narrow_by_project_date_and_type(cli, logs):
    assert len(texts(cli, "worker", "--project", "MAILER")) == 2
    assert texts(cli, "worker", "--type", "reply") == [QUEUE]
    assert len(texts(cli, "worker", "--since", "2026-03-10", "--until", "2026-03-10")) == 2
    assert texts(cli, "worker", "--by", "keyword", "--until", "2026-03-09") == []


def test_own_notes_and_lessons_are_found_as_they_are_now(cli, vault, logs):
    (vault / "Garden.md").write_bytes("\ufeff---\r\ntags: [x]\r\n---\r\nThe quinces ripen late.".encode())
    cli("remember", "Pin the quince version in the lockfile.")
    own, lesson = sorted(cli.json("search", "quince"), key=lambda hit: hit["path"])
    assert (own["type"], own["id"], own["path"]) == ("note", None, "Garden.md")
    assert lesson["text"] == cli.json("show", lesson["id"])["statement"]
    (vault / "Garden.md").write_text("Plums now.")
    assert [hit["id"] for hit in cli.json("search", "quince")] == [lesson["id"]]


def test_keywords_work_in_any_script_and_are_never_syntax(cli, tmp_path):
    sought = {
        "缓存": "请先清除缓存再部署",
        "テスト": "必ずテストを書いてください",
        "배포": "금요일에는 배포를 하지 마세요",
        "ทดสอบ": "กรุณาทดสอบก่อนส่ง",
        "परीक्षण": "पहले परीक्षण चलाओ",
        "МИГРАЦИЯ": "не трогай старые миграции",
        "cafe\u0301 renaming": "I renamed the café table",
        'NEAR( text:* ^col" OR': "is the col near the text?",
    }
    write_log(
        tmp_path / "logs", "scripts", 1, [step for text in sought.values() for step in (said(text), replied("Ok"))]
    )
    cli("sync", "--source", tmp_path / "logs")
    assert {query: texts(cli, query, "--by", "keyword", "--type", "turn") for query in sought} == {
        query: [text] for query, text in sought.items()
    }
    assert texts(cli, " ".join(f"w{number}" for number in range(400)), "--by", "keyword") == []
    assert "no word" in cli("search", "*", status=1).stderr


def test_a_session_that_is_filtered_out_leaves_no_word_in_the_index(cli, vault, logs):
    assert texts(cli, "broker", "--by", "keyword")
    save_setting(user_config_path(), ("projects", "exclude"), ["mailer"])
    cli("sync", "--source", logs)
    assert not any(b"broker" in file.read_bytes() for file in cache_folder(vault).glob(f"{keywords.FILE_NAME}*"))
    assert texts(cli, "broker", "--by", "keyword") == []


def test_a_garbled_index_is_rebuilt_and_the_ledger_kept(cli, vault, logs):
    (cache_folder(vault) / keywords.FILE_NAME).write_bytes(b"not a database" * 500)
    assert texts(cli, "heartbeat") == [QUEUE]


def test_sessions_have_titles_and_filters(cli, logs):
    assert [each["title"] for each in cli.json("sessions")] == [
        "Rebase the billing branch",
        "Why does the worker hang?",
    ]
    for options in (("--project", "mailer"), ("--since", "2026-03-05"), ("--limit", "1")):
        assert [each["id"] for each in cli.json("sessions", *options)] == ["stalling"]
    assert "No session fits" in cli("sessions", "--agent", "codex").stdout


@pytest.fixture
def _short_patience(monkeypatch):
    monkeypatch.setattr(search, "MAX_EMBEDDED_AT_ONCE", 1)


@pytest.mark.usefixtures("_short_patience")
def test_a_backlog_is_indexed_by_another_process(cli, vault, logs):
    assert "follow in the background" in cli("search", "message queue disconnects inactive clients").stderr
    deadline = time.monotonic() + 120
    for is_running in (True, False):
        while any(cache_folder(vault).glob("indexing-history.[0-9]*")) != is_running and time.monotonic() < deadline:
            time.sleep(0.02)
    result = cli("search", "message queue disconnects inactive clients")
    assert (result.stderr, "heartbeat" in result.stdout) == ("", True)


def test_an_indexer_writes_nothing_once_a_session_is_forgotten(cli, vault, logs, monkeypatch):
    embed = OnnxEmbedder.embed

    def forget_meanwhile(model, batch):
        cli("forget", "--session", "stalling", "--yes")
        return embed(model, batch)

    monkeypatch.setattr(OnnxEmbedder, "embed", forget_meanwhile)
    monkeypatch.setattr("os.nice", lambda _increment: 0)
    index_in_background(vault, "history")
    assert not [*cache_folder(vault).glob("vectors*"), *cache_folder(vault).glob("chroma*")]
    assert texts(cli, "broker", "--by", "keyword") == []
