import random
import signal

import pytest

from tests.support.processes import run, signal_at

KILLS = {"first_sync": 35, "later_sync": 40, "promotion": 25, "forgetting": 10}
DRAWS = 5
EVERY_KILL = pytest.mark.opt_in("VAULTLEARN_TEST_EVERY_KILL")  # each takes seconds, so a plain run takes one in five
KILL_SEEDS = [pytest.param(job, n, marks=[EVERY_KILL] if n % 5 else []) for job in KILLS for n in range(KILLS[job])]


def random_step(job, chance):
    """Every kind of step is as likely, or nearly all would be SQL."""
    kind = chance.choice(sorted(set(job.steps)))
    return chance.choice([step for step, each in enumerate(job.steps) if each == kind])


def stop_somewhere(job, folder, seed, number, longest_delay=0):
    """Draws again when the command ends first: it takes a few steps fewer if a cache needs no update."""
    chance = random.Random(seed)
    for draw in range(DRAWS):
        vault, delay = job.set_up(folder / str(draw)), chance.choice([0, chance.uniform(0, longest_delay)])
        stopped = run(*job.on(vault), prepare=signal_at(random_step(job, chance), number, delay))
        if stopped.status:
            break
    return vault, stopped


@pytest.mark.parametrize(("job", "seed"), KILL_SEEDS, indirect=["job"])
def test_the_next_run_finishes_a_killed_one(job, seed, tmp_path):
    # With a delay the signal can come inside git, SQLite, Chroma or a write.
    vault, stopped = stop_somewhere(job, tmp_path, seed, signal.SIGKILL, longest_delay=0.02)
    assert stopped.status == -signal.SIGKILL
    job.assert_next_run_finishes(vault)


@pytest.mark.parametrize("seed", range(3))
def test_ctrl_c_stops_politely_and_the_next_run_finishes(job, seed, tmp_path):
    vault, stopped = stop_somewhere(job, tmp_path, seed, signal.SIGINT)
    assert stopped.status == 130
    assert "Run the command again" in stopped.output
    job.assert_next_run_finishes(vault)


@EVERY_KILL
def test_a_promotion_killed_at_any_change_is_finished_by_the_next(promotion, tmp_path):
    changes = [step for step, kind in enumerate(promotion.steps) if kind not in ("sql", "os.mkdir")]
    assert len(changes) > 20
    for step in changes:
        vault = promotion.set_up(tmp_path / str(step))
        run(*promotion.on(vault), prepare=signal_at(step, signal.SIGKILL))
        promotion.assert_next_run_finishes(vault)
