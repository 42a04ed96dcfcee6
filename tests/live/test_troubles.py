"""When jobvet is in trouble the job's result stays, and no process or shared memory does."""
import os
import random
import re
import signal

import pytest

from support import wait_until
from troubles import PIPES, Paused, processes_of

JOB = "storm 20 10; marks; exit 3"
OUTPUT = "threads 90, statuses 20\n99990000000\n"


def test_a_stopped_recorder_holds_nothing_up_and_finishes_its_recording(user):
    paused = Paused(user, JOB)
    os.kill(paused.recorder, signal.SIGSTOP)
    assert paused.finish() == (3, OUTPUT, "")
    report = user.report("r")
    assert report["job"]["complete"] and len(report.processes("marks")) == 1


def test_a_queue_that_overflows_loses_messages_and_says_so(user):
    paused = Paused(user, 'for i in $(seq 100); do /bin/true "$LONG"; done; exit 3', env={"LONG": "x" * 30000})
    os.kill(paused.recorder, signal.SIGSTOP)
    assert paused.finish() == (3, "", "")
    report = user.report("r")
    assert report["job"]["exit_status"] == 3 and "dropped" in report.notes()


def test_a_recorder_that_is_killed_leaves_no_call_log(user):
    paused = Paused(user, JOB)
    os.kill(paused.recorder, signal.SIGKILL)
    status, out, err = paused.finish()
    assert (status, out, err.count("\n")) == (3, OUTPUT, 1)


def test_the_shared_memory_may_be_removed_under_the_job(user):
    """logind does so when the user's last login ends."""
    paused = Paused(user, JOB)
    paused.shared_memory()[0].unlink()
    assert paused.finish() == (3, OUTPUT, "")
    assert user.report("r")["job"]["exit_status"] == 3


def test_the_recording_may_be_removed_under_the_job(user):
    paused = Paused(user, f"rm -r r; {JOB}")
    wait_until(lambda: user.run("jobvet", "report", "r").returncode == 0)
    assert paused.finish()[:2] == (3, OUTPUT)


@pytest.mark.parametrize("start", [0, 576], ids=["all", "queue"])
def test_a_job_that_scribbles_over_the_shared_memory_keeps_its_result(user, start):
    paused = Paused(user, JOB)
    wait_until(lambda: user.run("jobvet", "report", "r").returncode == 0)
    with open(paused.shared_memory()[0], "r+b") as channel:
        channel.seek(start)
        channel.write(random.Random(start).randbytes(1 << 16))
    status, out, err = paused.finish()
    assert (status, out) == (3, OUTPUT) and err.count("\n") <= 1


@pytest.mark.parametrize("limit", ["-n 4", "-n 5", "-n 6", "-n 8", "-n 12", "-n 24", "-f 0", "-f 40", "-f 1000", "-f 3000",
                                   "-l 0", "-s 256", "-i 0"])
def test_low_limits_cost_only_the_recording(user, limit):
    """Each is the hard limit too, so jobvet cannot raise it."""
    script = f'ulimit {limit}; exec jobvet run -q -o r -- marks'
    result = user.run("bash", "-c", script, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (result.returncode, result.stdout) == (0, "99990000000\n"), result.stderr
    assert re.fullmatch("(jobvet: warning: .*\n){0,2}", result.stderr)
    if not result.stderr:
        assert user.report("r")["job"]["exit_status"] == 0
    wait_until(lambda: not processes_of(user))


def test_threads_past_the_limit_on_open_files_are_still_sampled(user):
    def sampled():
        return user.run("jobvet", "report", "r").returncode == 0 and [
            thread for process in user.report("r").processes() for thread in process["threads"] if thread["cpu_seconds"] is not None]

    with user.start("prlimit", "--nofile=80", "jobvet", "run", "-q", "-o", "r", "--no-preload", "--", "crowd", "100", "sleeping", **PIPES) as job:
        wait_until(lambda: len(sampled() or []) == 100)
        assert job.communicate()[1] == "" and job.returncode == 0
