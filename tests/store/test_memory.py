import subprocess
import sys
from contextlib import ExitStack

import pytest

from store.memory import MemoryBudget

MIB = 1 << 20


@pytest.fixture
def budget(tmp_path):
    return MemoryBudget(tmp_path, 600 * MIB)


@pytest.fixture
def take(budget):
    with ExitStack() as stack:

        def share(kind, size, most=0):
            made = stack.enter_context(budget.share(kind, most * MIB))
            return made if made.try_grow(size * MIB) else None

        yield share


def test_long_jobs_leave_a_sixth_for_requests_and_small_jobs(budget, take):
    assert take("job", 300) and take("job", 200)
    assert not take("job", 1)
    assert take("request", 50, most=500) and take("small_job", 50)
    assert not take("small_job", 1)
    assert budget.jobs() == 3


def test_a_job_that_outgrows_the_budget_holds_up_no_request(take):
    take("job", 100).resize(900 * MIB)
    assert take("request", 100, most=500)


def test_requests_are_not_let_into_waiting_for_each_other(take):
    first, second = take("request", 100, most=400), take("request", 100, most=400)
    assert first.try_grow(300 * MIB)
    assert not second.try_grow(250 * MIB)  # It would fit, but then neither could reach its most.
    assert second.size == 100 * MIB
    assert first.try_grow(400 * MIB)


def test_a_share_is_free_once_its_holder_is_killed(tmp_path, take):
    program = (
        "import pathlib, sys\n"
        "from store.memory import MemoryBudget\n"
        "with MemoryBudget(pathlib.Path(sys.argv[1]), 600 << 20).share('job') as share:\n"
        "    input(share.try_grow(500 << 20))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], **pipes) as holder:
        assert holder.stdout.read(4) == b"True"
        assert not take("job", 100)
        holder.kill()
    assert take("job", 500)
