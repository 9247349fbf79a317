import random
import signal

import pytest

from tests.support.processes import run, signal_at

KILLS = {"first_sync": 35, "later_sync": 40, "promotion": 25, "forgetting": 10}


def random_point(job, seed):
    """A step, and a delay. Every kind of step is as likely, or nearly all would be SQL."""
    chance = random.Random(seed)
    kind = chance.choice(sorted(set(job.steps)))
    step = chance.choice([step for step, each in enumerate(job.steps) if each == kind])
    # With a delay the signal can come inside git, SQLite, Chroma or a write.
    return step, chance.choice([0, chance.uniform(0, 0.02)])


@pytest.mark.parametrize(("job", "seed"), [(job, n) for job in KILLS for n in range(KILLS[job])], indirect=["job"])
def test_the_next_run_finishes_a_killed_one(job, seed, tmp_path):
    vault = job.set_up(tmp_path / "vault")
    step, delay = random_point(job, seed)
    assert run(*job.on(vault), prepare=signal_at(step, signal.SIGKILL, delay)).status == -signal.SIGKILL
    job.assert_next_run_finishes(vault)


@pytest.mark.parametrize("seed", range(-3, 0))
def test_ctrl_c_stops_politely_and_the_next_run_finishes(job, seed, tmp_path):
    vault = job.set_up(tmp_path / "vault")
    step, _ = random_point(job, seed)
    stopped = run(*job.on(vault), prepare=signal_at(step, signal.SIGINT))
    assert stopped.status == 130
    assert "Run the command again" in stopped.output
    job.assert_next_run_finishes(vault)
