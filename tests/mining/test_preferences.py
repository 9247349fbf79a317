from tests.support.logs import edited, ran, rejected, replied, said, write_log

PLAIN, TYPED = 'git commit -m "Round the totals"', 'git commit -m "fix: round the totals"'
REDONE = [rejected(PLAIN), ran(TYPED)]


def sync(cli, folder, *sessions):
    for day, steps in enumerate(sessions):
        write_log(folder / "logs", f"s{day}", day, [said(f"Fix invoice {day}"), *steps, replied("Done.")])
    cli("sync", "--source", folder / "logs")
    lessons = cli.json("list", "--kind", "preference", "--kind", "correction")
    return [(lesson, (cli.vault / lesson["path"]).read_text(encoding="utf-8")) for lesson in lessons]


def test_a_taste_is_counted_from_refused_and_kept_work(cli, tmp_path):
    [(lesson, note)] = sync(cli, tmp_path, REDONE, REDONE, [ran(PLAIN)], *[[ran(TYPED)]] * 3)
    assert (lesson["kind"], lesson["status"]) == ("preference", "ready")
    assert "`fix:`" in lesson["statement"]
    assert "for: 5\nagainst: 1\n" in note
    assert "Round the totals" in note.partition("## Exceptions")[2].partition("## ")[0]


def test_a_taste_with_many_exceptions_is_not_ready_and_keeps_its_id(cli, tmp_path):
    sessions = [REDONE, REDONE, *[[ran(TYPED)]] * 3]
    [(before, _)] = sync(cli, tmp_path, *sessions)
    [(after, _)] = sync(cli, tmp_path, *sessions, *[[ran(PLAIN)]] * 3)
    assert (before["status"], after["status"], after["id"]) == ("ready", "seen", before["id"])


def test_the_agents_own_habit_is_no_preference(cli, tmp_path):
    assert sync(cli, tmp_path, *[[ran(TYPED), ran("pnpm install")]] * 6) == []


def test_a_taste_that_was_also_said_is_one_note_with_the_counts(cli, tmp_path):
    steps = [
        edited("/work/shop-api/tax.py", "# add the tax\ntotal += tax\nreturn total"),
        said("too many comments"),
        edited("/work/shop-api/tax.py", "tax = rate * total\ntotal += tax\nreturn total"),
    ]
    [(lesson, note)] = sync(cli, tmp_path, steps, steps)
    assert lesson["kind"] == "correction"
    assert "## For and against" in note
