"""What blocked threads wait for, where a job hangs, and who crashed."""
import subprocess

import pytest

from building import line_of
from support import MPIS

KILLED_AFTER = ["timeout", "3.5"]
TIMED_OUT = 124


def functions(group):
    return [frame["function"] for frame in group["frames"]]


@pytest.mark.parametrize("program", ["stall", "stall-O0"])
@pytest.mark.parametrize("kind", ["file-lock", "pipe", "socket", "child", "sleep"])
def test_a_wait_has_its_kind_and_its_callers(user, program, kind):
    report = user.record(program, kind, "0.7")
    parent, *children = report.processes()
    wait, = [wait for wait in report["waits"] if wait["processes"] == [parent["id"]] and wait["share"] > 0.2]
    assert (wait["kind"], wait["site"]["function"]) == (kind, "on_" + kind.replace("-", "_")) and "main" in functions(wait)
    assert wait["site"]["file"].endswith("stall.c") and sum(wait["share"] for wait in report["waits"]) == pytest.approx(report["time"]["blocked"])
    assert wait["peers"] == ([children[0]["id"]] if kind == "pipe" else [])
    assert ("/guarded" in wait["waits_for"]) == (kind == "file-lock")
    assert report["stuck"] == [] and "no-progress" not in report.ids()


def test_a_page_in_is_a_wait_at_the_line_that_touched_the_page(user):
    if subprocess.run(["stat", "-fc", "%T", user.directory], capture_output=True, text=True).stdout.strip() == "tmpfs":
        pytest.skip("the temporary directory is on tmpfs")
    report = user.record("stall", "page-in", "1.5", options=["--interval", "0.01"])
    assert {wait["site"]["function"] for wait in report["waits"] if wait["kind"] == "page-in"} >= {"on_page_in"}


def test_a_writer_waits_for_the_slow_stage_of_its_pipeline(user):
    report = user.record("sh", "-c", "yes | shares functions 0.8 | cat")
    wait = report["waits"][0]
    assert (wait["program"], wait["waits_for"], wait["peers"]) == ("yes", "room in a pipe to shares", [report.processes("shares")[0]["id"]])
    assert {each["program"] for each in report["waits"]} == {"yes"} and "process-crashed" not in report.ids()


def test_a_writer_that_comes_after_its_reader_is_found(user):
    report = user.record("sh", "-c", "mkfifo f; head -c 1 <>f & sleep 0.3; sh -c 'sleep 1; echo' >f; wait")
    assert "data from a pipe that is fed by sleep" in [wait["waits_for"] for wait in report["waits"] if wait["program"] == "head"]


def test_a_deadlock_has_its_threads_grouped_with_the_odd_ones_first(user):
    report = user.record(*KILLED_AFTER, "stall", "deadlock", "0", status=TIMED_OUT)
    finding = report.finding("no-progress")
    assert finding["severity"] == "critical" and f"a mutex, at take_both (stall.c:{line_of('stall.c', 'never returns')})" in finding["summary"]
    assert [(group["threads"], group["kind"], group["site"]["function"]) for group in report["stuck"]] == [
        (1, "lock", "take_both"), (1, "lock", "take_both"), (3, "lock", "join_the_queue")]
    assert "3 threads of stall" in user.text(report.directory)


def test_a_parent_that_waits_for_a_child_whose_output_it_does_not_read_is_stuck(user):
    code = "import subprocess\nsubprocess.Popen(['yes'], stdout=subprocess.PIPE).wait()"
    report = user.record(*KILLED_AFTER, "python3", "-c", code, status=TIMED_OUT)
    assert "yes waits for room in a pipe to python3" in report.finding("no-progress")["summary"]


def test_a_job_that_is_killed_before_its_threshold_still_says_where_it_stood(user):
    report = user.record("timeout", "1.9", "stall", "deadlock", "0", status=TIMED_OUT)
    assert "no-progress" not in report.ids() and report["stuck"][0]["site"]["function"] == "take_both"
    assert "At end  nothing had moved" in report.result.stderr


@pytest.mark.parametrize("command", [["stall", "sleep", "60"], ["stall", "worker", "0"], ["stall", "pipe", "60"], ["node", "-e", "setTimeout(() => {}, 60000)"],
                                     ["sh", "-c", "stall crash 60 | cat"]], ids=["sleep", "worker", "fed-by-sleeper", "timer", "computing"])
def test_a_job_that_is_killed_while_it_sleeps_or_works_is_not_stuck(user, command):
    report = user.record("timeout", "1.8", *command, status=TIMED_OUT)
    assert report["stuck"] == [] and not report.ids() & {"no-progress", "process-crashed"}


def test_a_wait_that_is_over_is_no_hang_even_if_the_work_after_it_is_not_sampled(user):
    report = user.record("timeout", "2.6", "stall", "pipe-then-work", "1.5", options=["--no-perf", "--no-preload"], status=TIMED_OUT)
    # The child that feeds the pipe sleeps just as long, so either wait may be listed first.
    assert {wait["kind"] for wait in report["waits"]} >= {"pipe", "sleep"}
    assert report["stacks"]["source"] is None and report["stuck"] == []


def test_a_step_that_crashes_is_named_though_its_script_goes_on(user, sampler):
    report = user.record("sh", "-c", "ulimit -c 0; stall crash 0.5; true")
    finding = report.finding("process-crashed")
    assert finding["processes"] == [report.processes("stall")[0]["id"]] and report.processes("stall")[0]["signal"] == 11
    assert "died of SIGSEGV" in finding["summary"] and any("compute (stall" in line for line in finding["evidence"])


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("form", ["outer", "inner"])
def test_the_rank_that_crashed_is_named_and_not_those_that_were_killed_for_it(user, mpi, form):
    launcher, run, program = f"mpirun.{mpi} -n 2", "jobvet run -q -o r --", f"stall-{mpi} crash 0.3"
    line = f"{run} {launcher} {program}" if form == "outer" else f"{launcher} {run} {program}"
    assert user.run("sh", "-c", f"ulimit -c 0; {line}").returncode != 0
    finding = user.report("r").finding("process-crashed")
    assert finding["ranks"] == [1] and finding["summary"].startswith(f"Rank 1 (stall-{mpi}) died of SIGSEGV")


def test_a_configure_test_that_crashes_at_once_is_no_finding(user):
    report = user.record("sh", "-c", "ulimit -c 0; stall crash 0; yes | head -1; burn seconds=0.6")
    assert "process-crashed" not in report.ids()
