"""Attaching to what already runs."""
import contextlib
import os
import pathlib
import select
import signal
import subprocess

import pytest

from support import wait_until

# Uses CPU time, and then none until its input ends.
USED_UP = "burn seconds=0.1 >/dev/null; i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; echo ready; read line"


@contextlib.contextmanager
def started(user, *command):
    """A process that has printed a line, and ends when its input does."""
    with user.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def attaching(user, pid, *options):
    with user.start("jobvet", "attach", str(pid), "-o", "r", *options, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as attach:
        try:
            assert "recording into r" in attach.stderr.readline()
            yield attach
        finally:
            attach.kill()


def status_of(pid):
    return dict(line.split(":\t", 1) for line in pathlib.Path(f"/proc/{pid}/status").read_text().splitlines() if ":\t" in line)


def cpu_seconds(pid, fields):
    stat = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(int(ticks) for ticks in stat[11:11 + fields]) / os.sysconf("SC_CLK_TCK")


def test_what_was_used_before_is_not_the_recordings_and_the_process_is_never_woken(user):
    with started(user, "sh", "-c", f"head -c 3000000 /dev/zero >file; {USED_UP}") as job:
        wait_until(lambda: status_of(job.pid)["State"].startswith("S"))
        before = status_of(job.pid)
        assert cpu_seconds(job.pid, 2) > 0
        result = user.run("jobvet", "attach", str(job.pid), "--duration", "0.3")
        assert result.returncode == 0 and f"jobvet report jobvet-pid-{job.pid}" in result.stdout, result.stderr
        after = status_of(job.pid)
    assert [after[key] for key in ("voluntary_ctxt_switches", "TracerPid", "Cpus_allowed")] == \
        [before["voluntary_ctxt_switches"], "0", before["Cpus_allowed"]]
    report = user.report(f"jobvet-pid-{job.pid}")
    assert report["job"]["attached"] and report["job"]["complete"] and report["job"]["command"][:2] == ["sh", "-c"]
    (process,) = report.processes()
    assert (process["threads"][0]["cpu_seconds"], process["threads"][0]["wait_seconds"], report.metric("cpu_seconds")) == (0, 0, 0)
    counted = {name for name, metric in process["metrics"].items() if metric.get("statistic") == "sum" and metric["value"]}
    assert not {name for name in counted if not name.startswith("jobvet_") and "energy" not in name}


def test_a_child_that_is_reaped_does_not_bring_its_past_along(user):
    child = "i=0; while [ $i -lt 300000 ]; do i=$((i+1)); done; echo ready; read line"
    with started(user, "sh", "-c", f"sh -c '{child}'; echo reaped; read line") as job:
        with attaching(user, job.pid) as attach:
            job.stdin.write("\n")
            job.stdin.flush()
            assert job.stdout.readline() == "reaped\n"
            past = cpu_seconds(job.pid, 4)
            attach.send_signal(signal.SIGINT)
            assert attach.wait(60) == 0 and job.poll() is None
    report = user.report("r")
    assert len(report.processes()) == 2 and report["job"]["complete"] and report.metric("cpu_seconds") < past / 4


def test_it_follows_new_descendants_and_ends_with_the_last_of_them(user):
    script = "exec 3<&0; cat <&3 & echo ready; until [ -e go ]; do sleep 0.02; done; tail -f /dev/null --pid $! & until [ -e end ]; do sleep 0.02; done"
    with started(user, "sh", "-c", script) as job, attaching(user, job.pid, "--interval", "0.05") as attach:
        (user.directory / "go").touch()
        wait_until(lambda: user.report("r").processes("tail"))
        (user.directory / "end").touch()
        job.wait()
        wait_until(lambda: user.report("r").processes()[0]["end_seconds"])
        assert attach.poll() is None
        os.killpg(job.pid, signal.SIGTERM)
        assert attach.wait(60) == 0
    report = user.report("r")
    assert report["job"]["complete"] and report.processes("cat")[0]["parent"] == report.processes()[0]["id"]


def test_ranks_are_recognised_under_a_running_launcher(user):
    rank = "touch up.$PMI_RANK; [ $PMI_RANK = 0 ] && { until [ -e up.1 ]; do sleep 0.02; done; echo ready; }; until [ -e end ]; do sleep 0.02; done"
    with started(user, "mpirun.mpich", "-n", "2", "sh", "-c", rank) as job:
        assert user.run("jobvet", "attach", str(job.pid), "-q", "-o", "r", "--duration", "0.1").returncode == 0
        (user.directory / "end").touch()
        assert job.wait(60) == 0
    report = user.report("r")
    assert report["job"]["ranks"] == 2 and report["job"]["steps"] == 1 and "missing-ranks" not in report.notes()


def test_attaching_to_its_own_shell_leaves_jobvet_out(user):
    assert user.run("sh", "-c", "jobvet attach $$ -q -o r --duration 0.2; exit $?").returncode == 0
    assert [process["name"] for process in user.report("r").processes()] == ["sh"]


def test_the_recorder_closes_its_file_when_attach_is_killed(user):
    with started(user, "sh", "-c", "echo ready; read line") as job, attaching(user, job.pid) as attach:
        recorder = os.pidfd_open(int(subprocess.check_output(["pgrep", "-P", str(attach.pid)])))
        attach.kill()
        assert select.select([recorder], [], [], 60)[0]
        os.close(recorder)
    assert user.report("r")["job"]["complete"]


@pytest.mark.parametrize("arguments, complaint", [
    ([], "needs a process id"), (["x"], "'x' is no process id"), (["0"], "is no process id"), (["4194305"], "there is no process 4194305"),
    (["1", "2"], "not also '2'"), (["1", "--job", "2"], "not also '1'"), (["--job", "$(x)"], "takes a Slurm job's id"),
    (["--job", "4294967", "--this-node"], "has no task of yours"),
    (["1", "--this-node"], "needs --job"), (["1", "--duration", "soon"], "--duration takes a time")])
def test_bad_input_is_named(user, arguments, complaint):
    result = user.run("jobvet", "attach", *arguments)
    assert result.returncode == 2 and complaint in result.stderr and not list(user.directory.iterdir())


def test_another_users_process_and_an_unwritable_directory_are_refused(user, root):
    result = user.run("jobvet", "attach", str(os.getpid()))
    assert result.returncode == 2 and "belongs to user 0" in result.stderr
    result = user.run("sh", "-c", "jobvet attach $$ -o /r; exit $?")
    assert result.returncode == 2 and "cannot create the directory /r" in result.stderr
