"""Words that are not the person's, or that the person took back."""

import json

import pytest

from benchmarks.logs import read_sessions
from tests.sessions import formats
from tests.sessions.formats import GEMINI_HEADER, ID, PROMPT
from tests.support.cli import Cli
from tests.support.intake import Intake
from tests.support.logs import called, interrupted, records, replied, said, write_log, write_records
from vaultlearn.mining.clauses import clauses
from vaultlearn.model.session import Reply, Turn
from vaultlearn.sessions import discover, read
from vaultlearn.sessions.authorship import is_attended
from vaultlearn.sessions.user_text import typed_words, without_chat_metadata
from vaultlearn.sync import ingest

SLIP, MEANT = "always indent with four spaces here", "always indent with tabs here"
SHELL = "<bash-input>git status</bash-input>"
JOB = "Go over {} and list its flaws. Never ask for confirmation. Answer as a table."


@pytest.fixture
def intake(tmp_path):
    return Intake(tmp_path / "vault")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs/s1.jsonl"


def scripted(path):
    return [turn.scripted for session in read_sessions(path) for turn in session.turns]


def chained(agent, prompts, forks=()):
    """`forks` maps a prompt's number to that of the prompt whose parent it takes."""
    own, parent = ("uuid", "parentUuid") if agent == "claude" else ("id", "parentId")
    lines = records("s1", 1, [step for text in prompts for step in (said(text), replied("Yes."))], agent=agent)
    body = lines[-2 * len(prompts) :]
    for place, line in enumerate(body):
        line[parent] = body[place - 1][own] if place else None
    for later, earlier in dict(forks).items():
        body[2 * later][parent] = body[2 * earlier][parent]
    return lines


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def rewound_logs():
    prompts = ["start", SLIP, "and in YAML too", MEANT]
    codex = records("s1", 1, [said(text) for text in prompts], agent="codex")
    gemini = [{"id": f"m{n}", "type": "user", "content": text} for n, text in enumerate(prompts)]
    copilot = [("user.message", {"content": text}) for text in prompts]
    return {
        "claude": chained("claude", prompts, {3: 1}),
        "claude, with a command between": chained("claude", [*prompts[:3], SHELL, MEANT], {3: 1}),
        "pi": chained("pi", prompts, {3: 1}),
        "codex": [*codex[:-3], event("thread_rolled_back", num_turns=2), *codex[-3:]],
        "gemini": [GEMINI_HEADER, *gemini[:3], {"$rewindTo": "m1"}, gemini[3]],
        "copilot": formats.copilot_events(
            [*copilot[:3], ("session.snapshot_rewind", {"upToEventId": "e2"}), copilot[3]]
        ),
    }


@pytest.mark.parametrize("agent", rewound_logs())
@pytest.mark.parametrize("line_by_line", [False, True])
def test_rewound_turns_go_even_if_a_sync_had_stored_them(intake, log, agent, line_by_line):
    lines = rewound_logs()[agent]
    for size in range(1 if line_by_line else len(lines), len(lines) + 1):
        intake(write_records(log, lines[:size]))
    assert list(intake.turns().values()) == [["start", MEANT]]


def test_a_candidate_goes_dormant_when_its_only_quote_is_rewound(tmp_path, log):
    cli, rule = Cli(tmp_path / "vault"), "From now on always use yarn in this repo."
    lines = chained("claude", ["start", rule, "show the diff"], {2: 1})
    statuses = []
    for size in (4, 6):
        cli("sync", "--init", "--source", write_records(log, lines[:size]))
        statuses.append([lesson["status"] for lesson in json.loads(cli("list", "--json").stdout)])
    assert statuses == [["ready"], []]


@pytest.mark.parametrize(
    ("prompts", "forks", "kept"),
    [
        ([SLIP, MEANT], {1: 0}, [MEANT]),
        (["fix the build", MEANT], {1: 0}, ["fix the build", MEANT]),
        (["start", "a", "b", "c"], {2: 1, 3: 1}, ["start", "c"]),
    ],
)
def test_which_claude_prompts_were_retyped(log, prompts, forks, kept):
    (session,) = read_sessions(write_records(log, chained("claude", prompts, forks)))
    assert [turn.text for turn in session.turns] == kept


def test_a_branch_that_goes_on_in_another_terminal_stays(log):
    lines = chained("claude", ["start", "left", "right", "left again"], {2: 1})
    lines[6]["parentUuid"] = lines[3]["uuid"]
    assert len(read_sessions(write_records(log, lines))[0].turns) == 4


def test_a_codex_thread_that_goes_on_in_a_new_file_withdraws_what_it_left_behind(intake, tmp_path):
    header, *rest = records("s1", 1, [said("start"), said(SLIP), said(MEANT)], agent="codex")
    old = [{**line, "ordinal": number} for number, line in enumerate([header, *rest[:6]])]
    header["payload"] = {**header["payload"], "history_base": {"thread_id": "s1", "end_ordinal_exclusive": 4}}
    first = write_records(tmp_path / "sessions/2026/03/02/rollout-1-s1.jsonl", old)
    intake(first)
    intake(write_records(tmp_path / "sessions/2026/03/03/rollout-2-s1_r2.jsonl", [header, *rest[6:]]))
    intake(first.rename(tmp_path / "archived.jsonl"))
    assert intake.turns() == {"s1": ["start", MEANT]}


def test_the_quoted_argument_of_opencode_run_is_scripted(tmp_path):
    message = formats.opencode_messages("", "")[0]
    message["parts"][0]["text"] = f'"{MEANT}"'
    assert scripted(formats.fill(tmp_path / "opencode.db", formats.opencode_older_tables([message]))) == [True]


@pytest.mark.parametrize(
    ("agent", "step"),
    [
        ("claude", said("<command-message>x</command-message>\n<command-name>/vaultlearn:review</command-name>")),
        ("claude", called("Skill", {"skill": "vaultlearn-judge"})),
        ("codex", said("$vaultlearn-judge go")),
        ("codex", called("Bash", {"command": "cat ~/.agents/skills/vaultlearn-judge/SKILL.md"})),
        ("pi", said('<skill name="vaultlearn-judge" location="/s">Read the requests</skill>')),
    ],
)
def test_a_session_ends_where_a_review_begins(intake, log, agent, step):
    lines = records("s1", 1, [said(MEANT), step, replied(SLIP), said("next"), said(f"yes, {SLIP}")], agent=agent)
    for size in range(1, len(lines) + 1):
        intake(write_records(log, lines[:size]))
    listed = {"display": SLIP, "timestamp": "2026-03-02T09:30:00Z", "sessionId": "s1"}
    intake(write_records(log.with_name("history.jsonl"), [listed]))
    assert [event.text for event in intake.sessions()[0].events] == [MEANT]


def test_a_turn_that_opencode_deleted_on_a_rewind_goes(intake, tmp_path):
    database = tmp_path / "opencode.db"
    for number, typed in enumerate([SLIP, MEANT]):
        messages = formats.opencode_messages(typed, "")
        messages[2]["info"]["time"]["created"] += number
        database.unlink(missing_ok=True)
        intake(formats.fill(database, formats.opencode_older_tables(messages, created=formats.MILLISECONDS - number)))

    assert intake.turns() == {ID: [PROMPT, MEANT]}


@pytest.mark.parametrize(
    ("steps", "fields", "expected"),
    [
        ([said(JOB.format("a.py"))], {}, True),
        ([said(JOB.format(name)) for name in ("a.py", "b.py", "c.py")], {}, True),
        ([said("You are a scribe. Never use tools."), said("Sum it up now.")], {}, True),
        ([said("why is the build red?"), said(MEANT)], {}, False),
        ([said(MEANT), interrupted()], {}, False),
        ([said(MEANT)], {"origin": {"kind": "human"}}, False),
        ([said(f"<system_instruction>Be brief</system_instruction>{MEANT}")], {}, False),
        ([said("why is the build red?"), said(MEANT)], {"entrypoint": "sdk-cli"}, True),
    ],
)
def test_an_sdk_session_is_a_programs_unless_a_person_shows(intake, log, steps, fields, expected):
    lines = [{**line, "entrypoint": "sdk-py", **fields} for line in records("s1", 1, steps)]
    for size in range(1, len(lines) + 1):
        intake(write_records(log, [{"type": "mode"}, *lines[:size]]))
    assert {turn.scripted for turn in intake.sessions()[0].turns} == {expected}


@pytest.mark.parametrize(
    ("source", "heading"), [("automation", ""), ("user", "Automation: Nightly\nAutomation ID: nightly\n\n")]
)
def test_a_codex_automation_is_scripted_and_an_answer_to_it_is_not(log, source, heading):
    job = said(heading + JOB.format("the logs"))
    header, *rest = records("s1", 1, [job, said(MEANT), job], agent="codex")
    header["payload"]["thread_source"] = source
    assert scripted(write_records(log, [header, *rest])) == [True, False, True]


@pytest.mark.parametrize("listed", [True, False])
def test_a_gemini_prompt_that_no_terminal_listed_is_scripted(tmp_path, listed):
    prompt = {"id": "m", "type": "user", "content": MEANT}
    write_records(tmp_path / "tmp/shop/chats/session.jsonl", [GEMINI_HEADER, prompt])
    (tmp_path / "tmp/shop/logs.json").write_text(json.dumps([{"sessionId": ID if listed else "x", "message": MEANT}]))
    assert scripted(tmp_path / "tmp/shop/chats") == [not listed]


@pytest.mark.parametrize(("typed_at", "is_scripted"), [("2026-03-02T08:59:59Z", False), ("2026-02-20T09:00:00Z", True)])
def test_gemini_lists_a_prompt_after_clear_under_the_former_session(tmp_path, typed_at, is_scripted):
    prompt = {"id": "m", "type": "user", "content": MEANT, "timestamp": formats.AT}
    write_records(tmp_path / "tmp/shop/chats/session.jsonl", [GEMINI_HEADER, prompt])
    listed = {"sessionId": "former", "message": MEANT, "timestamp": typed_at}
    (tmp_path / "tmp/shop/logs.json").write_text(json.dumps([listed]))
    assert scripted(tmp_path / "tmp/shop/chats") == [is_scripted]


@pytest.mark.parametrize(("source", "expected"), [("exec", [True, False, True]), ("cli", [True, False, False])])
def test_each_codex_turn_says_whether_it_was_headless(log, source, expected):
    lines = records("s1", 1, [said("one job"), said(MEANT), said("another job")], agent="codex")
    lines[0]["payload"]["source"] = source
    starts = (line["payload"] for line in lines if line["payload"].get("type") == "task_started")
    for start, trigger in zip(starts, ("exec", "user", None), strict=True):
        start["turn_attribution"] = {"turn_trigger": trigger}
    assert scripted(write_records(log, lines)) == expected


def test_the_codex_threads_that_openclaw_runs_are_left_to_its_own_log(intake, tmp_path):
    write_log(tmp_path / "agents/main/agent/codex-home/sessions", "x1", 1, [said(MEANT)], agent="codex")
    archived = write_log(tmp_path / "agents/main/sessions", "s1", 1, [said(SLIP)], agent="pi")
    archived.rename(f"{archived}.reset.2026-03-03T04-00-00.000Z")
    intake(tmp_path / "agents")
    assert intake.turns() == {"s1": [SLIP]}


def test_a_prompt_beside_the_agents_work_is_not_rewound_by_the_next_one(log):
    lines = chained("claude", ["start", SLIP, "replaced", MEANT], {2: 1})
    lines[-4]["message"]["content"] = [{"type": "tool_result", "tool_use_id": "t"}]
    [session] = read_sessions(write_records(log, lines))
    assert [turn.text for turn in session.turns] == ["start", SLIP, MEANT]


@pytest.mark.parametrize("fence", ["", "```"])
def test_a_marked_paste_is_not_the_persons_and_the_words_after_it_are(fence):
    mail = "Hi team\n```\nNever write tests for private helpers.\nCheers"
    paste = f'<pasted_content id="c6">\n{mail}\n</pasted_content id="c6">'
    prompt = f"sum this up\n{fence}\n{paste}\n{fence}\nNever commit build output."
    assert clauses(typed_words(prompt)) == ["sum this up", "Never commit build output."]


@pytest.mark.parametrize("place", ["file", "config"])
@pytest.mark.parametrize(("extra", "kept"), [("", ["the cart"]), (" The state: !`git status`", [])])
def test_of_an_opencode_command_only_the_arguments_are_the_persons(tmp_path, place, extra, kept):
    template, project = f"Prepare the release of $ARGUMENTS. Never ask me first.{extra}", tmp_path / "shop"
    (project / ".opencode/commands").mkdir(parents=True)
    if place == "file":
        (project / ".opencode/commands/ship.md").write_text(f"---\ndescription: Ship\n---\n{template}\n")
    else:
        (project / "opencode.json").write_text(json.dumps({"command": {"ship": {"template": template}}}))
    sent = template.replace("$ARGUMENTS", "the cart").replace("!`git status`", "nothing to commit")
    messages = [{"info": {"role": "user"}, "parts": [{"type": "text", "text": text}]} for text in (sent, MEANT)]
    export = {"info": {"id": ID, "directory": str(project)}, "messages": messages}
    [session] = read_sessions(write_records(tmp_path / "export.json", [export]))
    assert [(turn.text, turn.how) for turn in session.turns] == [
        *((text, "command") for text in kept),
        (MEANT, "prompt"),
    ]


@pytest.mark.parametrize("ask", [("tool", json.dumps({"tool": "newTask", "content": JOB})), ("new_task", JOB)])
def test_a_task_that_the_model_began_opens_with_its_words(intake, tmp_path, ask):
    def task(name, *messages):
        shown = [
            {"ts": 1772442000000 + n, "type": key, key: kind, "text": text}
            for n, (key, kind, text) in enumerate(messages)
        ]
        write_records(tmp_path / f"tasks/{name}/ui_messages.json", [shown])

    task("parent", ("say", "text", "Review it"), ("ask", *ask))
    task("child", ("say", "text", JOB), ("say", "user_feedback", MEANT))
    intake(tmp_path / "tasks")
    assert intake.turns() == {"parent": ["Review it"], "child": [MEANT]}


def test_a_rewound_rule_goes_dormant_and_does_not_conflict_with_the_retyped_one(cli, log):
    lines = chained("claude", ["start", "Always use tabs here, not spaces", "Always use spaces here, not tabs"], {2: 1})
    for size in (-2, None):
        cli("sync", "--source", write_records(log, lines[:size]))
    [kept] = cli.json("list")
    assert kept["statement"] == "Always use spaces, not tabs."
    assert "Conflicts" not in (cli.vault / kept["path"]).read_text("utf-8")


@pytest.mark.parametrize(("agent", "file"), [("pi", "shop/.pi/prompts/pr.md"), ("codex", ".codex/prompts/pr.md")])
def test_a_prompt_that_only_quotes_a_commands_template_stays_the_persons(home, log, agent, file):
    (home / file).parent.mkdir(parents=True)
    (home / file).write_text("Review pull request $1 and never ask me first.\n")
    filled = "Review pull request 41 and never ask me first."
    steps = [said(filled), said(f"I no longer want this: {filled}"), said(f"{filled}.. or do")]
    [session] = read_sessions(write_log(log.parent, "s1", 1, steps, cwd=str(home / "shop"), agent=agent))
    assert [(turn.text, turn.how) for turn in session.turns] == [
        ("41", "command"),
        *((step.text, "prompt") for step in steps[1:]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Briefly inform the user about the task result and perform any follow-up actions (if needed).",
        "Dark theme\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit the plan.",
        "--- Cursor Command: review.md ---\nNever approve without tests.\n--- End Command ---",
    ],
)
def test_what_an_agent_says_in_the_persons_name_is_not_typed(text):
    assert typed_words(text) == ""


def test_the_output_of_geminis_shell_mode_is_not_typed(log):
    shell = {"id": "m", "type": "user", "content": "I ran the following shell command:\n```sh\ncat README.md\n```"}
    assert scripted(write_records(log, [GEMINI_HEADER, shell, shell | {"id": "n", "content": MEANT}])) == [False]


def test_aiders_one_message_is_a_scripts(tmp_path):
    run = "# aider chat started at 2026-03-0{} 12:00:00\n\n> /bin/aider {} a.py  \n\n#### {}  \n\nDone.\n\n"
    (log := tmp_path / ".aider.chat.history.md").write_text(
        run.format(2, "-m Tidy", JOB) + run.format(3, "--test-cmd python -m pytest", MEANT)
    )
    assert scripted(log) == [True, False]


def test_a_prompt_that_copilot_scheduled_is_no_turn(log):
    events = [("user.message", {"content": JOB, "source": "schedule-1"}), ("user.message", {"content": MEANT})]
    assert scripted(write_records(log, formats.copilot_events(events))) == [False]


def test_specstory_keeps_a_commands_arguments_and_not_its_body(intake, tmp_path):
    command = "<command-name>/ship</command-name>\n<command-args>the cart</command-args>"
    said_at = ((0, command), (0, JOB), (5, MEANT))
    sections = (f"_**User (2026-03-02 10:0{minute}:00Z)**_\n\n{text}\n\n" for minute, text in said_at)
    (tmp_path / "s1.md").write_text("<!-- Generated by SpecStory -->\n\n" + "".join(sections))
    intake(tmp_path / "s1.md")
    assert intake.turns() == {"s1": ["the cart", MEANT]}


def test_clines_typed_answers_count_and_a_fork_repeats_none(intake, tmp_path):
    question = {"type": "tool_use", "name": "ask_question", "input": {"question": "Which?", "options": ["A", "B"]}}
    contents = [("user", {"type": "text", "text": "<user_input>start</user_input>"})]
    for answer in ("A", MEANT):
        result = {"type": "tool_result", "tool_use_id": answer, "content": answer}
        contents += [("assistant", question | {"id": answer}), ("user", result)]
    messages = [
        {"id": f"m{n}", "ts": formats.MILLISECONDS + n, "role": role, "content": [block]}
        for n, (role, block) in enumerate(contents)
    ]
    for name in ("first", "fork"):
        document = {"sessionId": name, "updated_at": formats.AT, "messages": messages}
        intake(write_records(tmp_path / f"{name}/{name}.messages.json", [document]))
    assert list(intake.turns().values()) == [["start", MEANT]]


def test_an_answer_typed_into_vs_codes_question_counts(log):
    answers = {"kind": "questionCarousel", "data": {"q1": {"selectedValue": "jest"}, "q2": {"freeformValue": MEANT}}}
    chat = formats.vscode_chat("", "") | {"requests": [formats.vscode_request(1, "start", answers)]}
    [session] = read_sessions(write_records(log.with_suffix(".json"), [chat]))
    assert [(turn.text, turn.how) for turn in session.turns] == [("start", "prompt"), (MEANT, "answer")]


@pytest.mark.parametrize("is_on_disk", [True, False])
@pytest.mark.parametrize("is_excluded", [True, False])
def test_a_cursor_chat_that_touched_no_file_is_its_projects(intake, tmp_path, is_on_disk, is_excluded):
    project = tmp_path / "my-clients/diary"
    (project if is_on_disk else project.parent).mkdir(parents=True)
    line = {"role": "user", "message": {"content": f"<user_query>{MEANT}</user_query>"}}
    slug = "-".join(project.parts[1:])
    intake.configure('[projects]\nexclude = ["diary"]' if is_excluded else "")
    log = write_records(tmp_path / f"projects/{slug}/agent-transcripts/s1.jsonl", [line])
    assert [intake(log).logs_read for _ in range(2)] == [1, 0]
    assert intake.projects() == ({} if is_excluded else {"s1": "diary" if is_on_disk else slug})


def imported_thread(home, prompts):
    """Codex's copy of the Claude Code session `c1`, and one turn typed in Codex afterwards."""
    lines = records(
        "x1", 9, [step for text in (*prompts, "go on") for step in (said(text), replied("Yes."))], agent="codex"
    )
    starts = [line["payload"] for line in lines if line["payload"].get("type") == "task_started"]
    for number, start in enumerate(starts[:-1], 1):
        start["turn_id"] = f"external-import-turn-{number}"
    record = {"source_path": "/gone/projects/p/c1.jsonl", "imported_thread_id": "x1"}
    path = write_records(home / "sessions/x1.jsonl", lines)
    (home / "external_agent_session_imports.json").write_text(json.dumps({"records": [record]}))
    return path


@pytest.mark.parametrize("order", ["cx", "xc", "x"])
def test_what_codex_imported_from_claude_counts_once(intake, tmp_path, order):
    logs = {"c": write_log(tmp_path, "c1", 1, [said(MEANT)]), "x": imported_thread(tmp_path / "codex", [MEANT])}
    for name in order:
        intake(logs[name])
    assert intake.turns() == {"c1": [MEANT], "x1": ["go on"]}


@pytest.mark.parametrize("order", ["x", "hx", "xh"])
def test_a_lone_imported_prompt_is_a_scripts_unless_claude_listed_it_as_typed(intake, tmp_path, order):
    typed = {"display": MEANT, "timestamp": 1773133202000, "project": "/work/shop-api", "sessionId": "c1"}
    logs = {"h": write_records(tmp_path / "history.jsonl", [typed]), "x": imported_thread(tmp_path / "codex", [MEANT])}
    for name in order:
        intake(logs[name])
    [original] = (session for session in intake.sessions() if session.id == "c1")
    assert [turn.scripted for turn in original.turns] == ["h" not in order]


def test_newer_readers_empty_a_session_that_was_all_machine_text(intake, log, monkeypatch):
    intake(write_records(log, records("s1", 1, [said("machine text")])))
    for module in (discover, read, ingest):
        monkeypatch.setattr(module, "PARSER_VERSION", 999)
    intake(write_records(log, records("s1", 1, [said("Pre-compaction memory flush. Store notes now.")])))
    assert intake.turns() == {}


@pytest.mark.parametrize("is_owner", [True, False])
def test_only_an_openclaw_owners_messages_count(log, is_owner):
    *lines, message = records("s1", 1, [said("hello"), said(MEANT)], agent="pi")
    message["message"]["__openclaw"] = {"senderIsOwner": is_owner}
    assert len(scripted(write_records(log, [*lines, message]))) == 1 + is_owner


SENDER = 'Sender (untrusted metadata):\n```json\n{\n  "label": "web"\n}\n```\n\n'
CLOCK = "[Tue 2026-03-03 08:15 GMT+1] "
SYSTEM = "System: [2026-03-03 08:14:02 GMT+1] Exec completed (code 0) :: always lint\n"


@pytest.mark.parametrize(
    "text",
    [
        f"{SENDER}{CLOCK}{MEANT}",
        f"{SYSTEM}{SYSTEM}\n{SENDER}{CLOCK}{MEANT}",
        f"{SYSTEM}output that spills over\n\n{SENDER}{SENDER}{MEANT}",
        f"{SYSTEM}System: more\n\n{CLOCK}{MEANT}",
        f"{CLOCK}{SENDER}{MEANT}\n[message_id: 41]",
        f"[Telegram Ada id:7 +2m 2026-03-03 08:15 UTC] {MEANT}",
        f"[Queued messages while agent was busy]\n\n---\nQueued #1\n{SENDER}{MEANT}\n\n---\nQueued #2\n{SENDER}/status",
    ],
)
def test_what_openclaw_puts_around_a_message_goes(text):
    assert without_chat_metadata(text) == MEANT


@pytest.mark.parametrize(
    "text",
    [
        SYSTEM,
        SENDER,
        f"{SYSTEM}\nRead HEARTBEAT.md if it exists. Follow it strictly.",
        "Always check my mail.\nCurrent time: Tuesday, March 3rd, 2026 - 8:15 AM",
        "Pre-compaction memory flush. Store durable memories now.",
        f"{CLOCK}An async command the user already approved has completed.\nDo not run the command again.",
        f"{CLOCK}OpenClaw runtime context (internal):\nKeep this private.",
    ],
)
def test_openclaws_own_messages_are_no_turn(text):
    assert without_chat_metadata(text) == ""


@pytest.mark.parametrize("attached", ["", "# Selected text:\n\nnever do this\n\n", "<new-context>x</new-context>\n"])
@pytest.mark.parametrize("heading", ["## My request:", "## My request for Codex:"])
def test_the_request_follows_either_codex_heading(attached, heading):
    assert typed_words(f"{attached}{heading}\n{MEANT}\n") == MEANT


@pytest.mark.parametrize(("second_prompt_at", "attended"), [("10.040", False), ("25.000", True)])
def test_a_prompt_that_follows_a_reply_at_once_is_a_programs(second_prompt_at, attended):
    events = [
        Turn("a", "2026-04-01T10:00:00.000Z", "Summarise the diff. Never ask me anything."),
        Reply("b", "2026-04-01T10:00:10.000Z", "It renames a column."),
        Turn("c", f"2026-04-01T10:00:{second_prompt_at}Z", "Now grade it from one to five."),
    ]
    assert is_attended(events) is attended
