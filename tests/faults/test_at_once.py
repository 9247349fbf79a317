import os
import time

from tests.support.cli import Cli
from tests.support.history import contents
from tests.support.jobs import result_in
from tests.support.processes import Process

SYNCS = 8


def save_as_an_editor(note, line):
    """Like an editor that reloads a changed file: it adds to what is on disk, and saves through a rename."""
    draft = note.with_name(".draft")
    while True:
        before = note.read_bytes()
        draft.write_bytes(before + line)
        if note.read_bytes() == before:
            return os.replace(draft, note)


def test_eight_syncs_and_a_promotion_while_an_editor_saves(later_sync, logs, tmp_path):
    vault, calm = later_sync.set_up(tmp_path / "vault"), later_sync.set_up(tmp_path / "calm")
    candidates = [each for each in Cli(vault).json("list") if not each["needs_wording"]]
    edited = next(each for each in candidates if later_sync.result.files[each["path"]] != contents(vault)[each["path"]])
    promoted = next(each["id"] for each in candidates if each is not edited)

    processes = [Process(*later_sync.on(vault)) for _ in range(SYNCS)]
    lines, promotion = [], None
    while not promotion or any(process.is_running() for process in processes):
        lines.append(f"\nMy thought number {len(lines)}.\n".encode())
        save_as_an_editor(vault / edited["path"], lines[-1])
        time.sleep(0.03)
        # Once one sync is through, so that it is known what the promoted note holds.
        if not promotion and not all(process.is_running() for process in processes):
            processes.append(promotion := Process("promote", promoted, "--vault", vault))
    assert [finished for finished in map(Process.wait, processes) if finished.status] == []
    Cli()(*later_sync.on(vault))

    Cli()(*later_sync.on(calm))
    Cli(calm)("promote", promoted)
    save_as_an_editor(calm / edited["path"], b"".join(lines))
    Cli()(*later_sync.on(calm))
    assert result_in(vault) == result_in(calm)


def test_eight_first_syncs_make_one_vault(first_sync, tmp_path):
    processes = [Process(*first_sync.on(tmp_path / "vault")) for _ in range(SYNCS)]
    assert [finished for finished in map(Process.wait, processes) if finished.status] == []
    assert result_in(tmp_path / "vault") == first_sync.result
