"""Signals, process groups and parents are what they are without jobvet. Each test runs both ways."""
import os
import re
import signal
import subprocess
import sys

import pytest

from support import wait_until
from test_unharmed import RUN, Terminal, state_of
from troubles import PIPES, processes_of

# How the caller starts the job: in its own group, as a new group's leader, or as a new session's.
PLACES = {"member": {}, "leader": {"process_group": 0}, "session-leader": {"start_new_session": True}}
LEADERS = ["leader", "session-leader"]


@pytest.fixture(params=[[], RUN], ids=["alone", "watched"])
def before(request):
    return request.param


@pytest.fixture
def terminal(user):
    terminal = Terminal(user)
    yield terminal
    os.close(terminal.master)
    terminal.shell.kill()
    terminal.shell.wait()


@pytest.fixture(autouse=True)
def without_survivors(user):
    yield
    for pid in processes_of(user):
        subprocess.run(["kill", "-KILL", str(pid)], capture_output=True)


def has_ended(pid):
    return state_of(pid) in (None, "Z")


def start_with_helper(user, before, place, script="read line; exit 3"):
    """The caller's child, and the pids of a shell and of its background process."""
    job = user.start(*before, "sh", "-c", f"sleep 600 >/dev/null 2>&1 & echo $$ $!; {script}", **PIPES, **PLACES[place])
    return job, *map(int, job.stdout.readline().split())


@pytest.mark.parametrize("name", ["TERM", "KILL"])
@pytest.mark.parametrize("place", LEADERS)
def test_a_leader_ends_its_group_by_its_own_pid(user, before, place, name):
    job, _, helper = start_with_helper(user, before, place, f"kill -{name} -$$; echo survived")
    assert (*job.communicate(), job.returncode) == ("", "", -signal.Signals["SIG" + name])
    wait_until(lambda: has_ended(helper))


def test_a_rank_ends_its_group_by_its_own_pid(user, before):
    script = "sleep 600 & sleep 0.2; trap : TERM; kill -TERM -$$; wait $!; echo $?"
    assert user.run("mpirun.mpich", "-n", "2", *before, "sh", "-c", script, timeout=60).stdout == "143\n143\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("place", LEADERS)
def test_a_signal_to_the_callers_group_reaches_all_of_the_job(user, before, place, number):
    job, shell, helper = start_with_helper(user, before, place)
    os.killpg(job.pid, number)
    assert job.wait(20) == -number
    wait_until(lambda: has_ended(shell) and has_ended(helper))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("place", PLACES)
def test_a_signal_to_the_callers_child_reaches_only_the_command(user, before, place, number):
    job, shell, helper = start_with_helper(user, before, place)
    job.send_signal(number)
    assert job.wait(20) == -number
    wait_until(lambda: has_ended(shell) and "signal-witness" not in processes_of(user).values())
    assert not has_ended(helper)


@pytest.mark.parametrize("place", PLACES)
def test_sigstop_stops_the_command_until_sigcont(user, before, place):
    job, shell, helper = start_with_helper(user, before, place)
    for _ in range(2):
        job.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(shell) == "T")
        assert state_of(helper) != "T"
        job.send_signal(signal.SIGCONT)
        wait_until(lambda: state_of(shell) != "T")
    assert job.communicate("\n", timeout=20) == ("", "") and job.returncode == 3


@pytest.mark.parametrize("place", LEADERS)
def test_sigstop_to_the_callers_group_stops_all_of_the_job(user, before, place):
    job, shell, helper = start_with_helper(user, before, place)
    os.killpg(job.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(shell) == state_of(helper) == "T")
    os.killpg(job.pid, signal.SIGCONT)
    wait_until(lambda: state_of(helper) != "T")
    assert job.communicate("\n", timeout=20) == ("", "") and job.returncode == 3


def test_a_group_that_the_job_makes_for_itself_has_the_pid_that_the_caller_knows(user, before):
    job, shell, helper = start_with_helper(user, [*before, "setsid"], "member")
    wait_until(lambda: os.getpgid(job.pid) == job.pid and len(members_of(job.pid)) == 2)
    os.killpg(job.pid, signal.SIGTERM)
    assert job.wait(20) == -signal.SIGTERM
    wait_until(lambda: has_ended(helper))


def test_a_job_that_leaves_the_callers_group_does_not_hang_it_up(user, before):
    """The kernel hangs up a group with a stopped process when the last member whose parent is in another group exits."""
    script = 'sleep 600 >/dev/null 2>&1 & kill -STOP $!; "$@" timeout 20 sleep 0.5; echo $!'
    with user.start("sh", "-c", script, "sh", *before, **PIPES, start_new_session=True) as caller:
        stopped = caller.stdout.readline()
        assert caller.wait(20) == 0 and state_of(int(stopped)) == "T"


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)])
def test_a_session_leaders_end_does_not_hang_up_its_stopped_process(user, before, ending, status):
    job, _, helper = start_with_helper(user, before, "session-leader", f"read line; {ending}")
    wait_until(lambda: processes_of(user).get(helper) == "sleep")
    os.kill(helper, signal.SIGSTOP)
    wait_until(lambda: state_of(helper) == "T")
    job.communicate("\n", timeout=20)
    wait_until(lambda: set(processes_of(user)) <= {helper})
    assert (job.returncode, state_of(helper)) == (status, "T")


def members_of(group):
    return subprocess.run(["pgrep", "-g", str(group)], capture_output=True).stdout.split()


CALLER = """
import signal, subprocess, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
status = subprocess.call(["env", "--default-signal", *sys.argv[1:]], preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, []))
print(status, signal.SIGUSR1 in signal.sigpending())
"""


@pytest.mark.parametrize("script", ["kill -USR1 $PPID", "/bin/kill -USR1 $PPID", "/bin/kill -USR1 $PPID; sleep 0.1", "env -i kill -USR1 $PPID & wait"])
def test_a_signal_to_the_jobs_parent_reaches_the_caller_whoever_sends_it(user, before, script):
    for _ in range(3):
        assert user.run("python3", "-c", CALLER, *before, "sh", "-c", script).stdout == "0 True\n"


def interrupts_seen(user, before, place, sender):
    """What a job prints after the command `sender` was given the pids of all of its processes."""
    with user.start(*before, "quirks", "interrupts", **PIPES, **PLACES[place]) as job:
        while job.stdout.readline() != "ready\n":
            assert job.poll() is None
        subprocess.run([*sender, *map(str, processes_of(user))], check=True)
        return job.stdout.read()


@pytest.mark.parametrize("place", PLACES)
def test_a_signal_to_every_process_arrives_once_and_spares_the_caller(user, before, place):
    """As a batch system sends it. The test itself is the caller, and would die of it."""
    assert interrupts_seen(user, before, place, ["kill", "-INT"]) == "1 interrupt\n"


# After its first signal it waits some tens of milliseconds for a CPU, which it has given to a busy process.
PREEMPTED_SENDER = """
import atexit, os, signal, subprocess, sys, threading, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
busy = subprocess.Popen(["yes"], stdout=subprocess.DEVNULL)
atexit.register(busy.kill)
def send(first, *others):
    os.nice(5)
    os.kill(first, signal.SIGINT)
    end = time.monotonic() + 0.05
    while time.monotonic() < end:
        os.sched_yield()
    for pid in others:
        os.kill(pid, signal.SIGINT)
pids = list(map(int, sys.argv[2:]))
threading.Thread(target=send, args=pids).start() if sys.argv[1] == "thread" else send(*pids)
"""


@pytest.mark.parametrize("sender", ["process", "thread"])
def test_a_signal_to_every_process_arrives_once_when_its_sender_is_preempted(user, sender):
    assert interrupts_seen(user, RUN, "leader", [sys.executable, "-c", PREEMPTED_SENDER, sender]) == "1 interrupt\n"


def test_the_job_notices_the_death_of_its_parent(user, before):
    script = "trap 'echo orphaned; exit' TERM; echo ready; while :; do sleep 0.05; done"
    with user.start("sh", "-c", '"$@" & wait', "-", *before, "setpriv", "--pdeathsig", "TERM", "sh", "-c", script, **PIPES) as caller:
        assert caller.stdout.readline() == "ready\n"
        caller.kill()
        assert caller.communicate(timeout=20)[0] == "orphaned\n"


def test_the_job_has_no_signal_at_its_parents_death_unless_it_was_given_one(user, before):
    show = [*before, "setpriv", "--dump"]
    assert "death signal: [none]" in user.run(*show).stdout
    assert "death signal: HUP" in user.run("setpriv", "--pdeathsig", "HUP", *show).stdout


@pytest.mark.parametrize("place", PLACES)
def test_the_job_runs_on_when_all_of_jobvets_helpers_are_killed(user, place):
    job, shell, _ = start_with_helper(user, RUN, place)
    for pid, name in processes_of(user).items():
        if name == "signal-witness":
            os.kill(pid, signal.SIGKILL)
    assert job.communicate("\n", timeout=20) == ("", "") and job.returncode == 3


def test_time_counts_the_job_and_not_the_verdict(user):
    peaks = [int(user.run("time", "-f", "%M", "jobvet", "run", *quiet, "--", "true").stderr.split()[-1]) for quiet in (["-q"], [])]
    assert peaks[1] < peaks[0] * 1.2


def test_a_leader_at_a_terminal_is_in_the_foreground(terminal, before):
    seen = terminal.expect(r"ids( +\d+){3}.*prompt> ", f"{' '.join(before)} sh -c 'echo ids $(ps -o pid=,pgid=,tpgid= -p $$)'\n")
    assert len(set(re.search(r"ids +(\d+) +(\d+) +(\d+)", seen).groups())) == 1


def test_a_job_that_is_brought_to_the_foreground_can_read_the_terminal(terminal, user, before):
    terminal.expect("up\r", f"{' '.join(before)} sh -c 'echo u\"\"p; until [ -e go ]; do sleep 0.05; done; read x; exit $x' &\n")
    terminal.expect("read x", "fg\n")
    wait_until(lambda: os.tcgetpgrp(terminal.master) != terminal.shell.pid)
    (user.directory / "go").touch()
    terminal.expect("prompt> ", "7\n")
    terminal.expect("status 7", "echo status $?\n")


def test_both_ends_of_a_pipeline_can_read_the_terminal(terminal, before):
    terminal.expect("got a b\r", f"{' '.join(before)} sh -c 'read x; echo $x; sleep 1' | sh -c 'read x; read y </dev/tty; echo got $x $y'\na\nb\n")


def test_a_leader_of_a_pipeline_ends_its_group_by_its_own_pid(terminal, before):
    terminal.expect("status 143 143", f"{' '.join(before)} sh -c 'read x; kill -TERM -$$; sleep 600' | sleep 600; echo status ${{PIPESTATUS[@]}}\n\n")


def test_sigtstp_stops_nothing_where_no_shell_could_continue_it(user, before):
    with user.start(*before, "sh", "-c", "kill -TSTP 0; exit 3", start_new_session=True) as job:
        assert job.wait(20) == 3
