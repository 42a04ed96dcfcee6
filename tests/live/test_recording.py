"""Recordings survive, are never overwritten, and are documented."""
import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import time

import pytest

from support import ROOT, Report, wait_until
from troubles import PIPES


def children_of(pid):
    return [int(line) for line in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


def recorder_of(job):
    return int(wait_until(lambda: subprocess.run(["pgrep", "-P", str(job.pid), "jobvet-recorder"], capture_output=True).stdout))


def own_shared_memory():
    return {name for name in os.listdir("/dev/shm") if name.startswith("jobvet-")}


@pytest.mark.alone
def test_after_sigkill_of_everything_the_recording_opens_read_only(user):
    before = own_shared_memory()
    with user.start("jobvet", "run", "-o", "r", "--", "burn", "seconds=60") as job:
        started = time.monotonic()
        recorder = recorder_of(job)
        time.sleep(7)
        ran = time.monotonic() - started
        for pid in [recorder, *children_of(job.pid)]:
            os.kill(pid, signal.SIGKILL)
        job.kill()
    recording = user.directory / "r"
    for path in [*recording.glob("*.db*"), recording]:
        if os.geteuid() == 0:
            os.chown(path, 1, 1)
        path.chmod(0o555 if path.is_dir() else 0o444)
    report = user.report("r")
    recording.chmod(0o755)
    assert not report["job"]["complete"] and "incomplete" in report.notes()
    assert ran - 5 < report["job"]["wall_seconds"] <= ran
    assert report.metric("cpu_seconds") > 0.5 and "incomplete" in user.text("r")
    user.record("true")
    assert own_shared_memory() <= before, "the next run clears up"


def test_a_job_killed_with_its_process_group_leaves_a_recording_that_says_so(user):
    def note():
        result = user.run("jobvet", "report", "r", "--json")
        return result.returncode == 0 and Report(json.loads(result.stdout)).notes().get("incomplete")

    with user.start("jobvet", "run", "-o", "r", "--", "sleep", "60", start_new_session=True) as job:
        try:
            assert "still running" in wait_until(note)
            sleeper = wait_until(lambda: user.report("r").processes("sleep"))[0]["pid"]
        finally:
            os.killpg(job.pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.kill(sleeper, signal.SIGKILL)
    wait_until(lambda: "jobvet run was killed" in (note() or ""))
    assert not user.report("r")["job"]["complete"] and "stops early" in " ".join(user.text("r").split())


def test_reading_a_live_recording_does_not_harm_it(user):
    with user.start("jobvet", "run", "-q", "-o", "r", "--", "sh", "-c", "for i in $(seq 30); do burn seconds=0.1; done",
                    stdout=subprocess.DEVNULL) as job:
        wait_until(lambda: user.run("jobvet", "report", "r").returncode == 0)
        path, = (user.directory / "r").glob("*.db")
        reads = 0
        while job.poll() is None:
            reads += not user.report("r")["job"]["complete"]
            subprocess.run(["sqlite3", path, "SELECT count(*) FROM threads"], capture_output=True)
            time.sleep(0.1)
    report = user.report("r")
    assert reads and report["job"]["complete"] and len(report.processes("burn")) == 30
    assert user.run("sqlite3", path, "PRAGMA integrity_check").stdout == "ok\n"


@pytest.mark.alone
def test_killing_the_recorder_gives_one_warning_and_the_job_runs_on(user):
    before = own_shared_memory()
    with user.start("jobvet", "run", "--", "sh", "-c", "read x; burn seconds=0.1; exit 3", text=True,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        os.kill(recorder_of(job), signal.SIGKILL)
        out, err = job.communicate("\n")
    assert (job.returncode, out, err.count("\n")) == (3, "burnt\n", 1) and "recorder was killed" in err
    assert own_shared_memory() <= before


def test_an_existing_recording_is_never_overwritten(user):
    user.run("jobvet", "run", "-o", "r", "--", "echo", "first")
    before = {path: path.read_bytes() for path in (user.directory / "r").glob("*.db")}
    second = user.run("jobvet", "run", "-q", "-o", "r", "--", "echo", "second")
    assert second.stdout == "second\n" and second.stderr.count("\n") == 1 and "r.2" in second.stderr
    inner = user.run("mpirun.mpich", "-n", "2", "jobvet", "run", "-q", "-o", "r", "--", "sleep", "0.1")
    assert inner.stderr.count("\n") == 1 and len(user.report("r.3").processes("sleep")) == 2
    assert {path: path.read_bytes() for path in (user.directory / "r").glob("*.db")} == before
    assert user.report("r.2")["job"]["command"] == ["echo", "second"]


@pytest.mark.parametrize("launcher", [[], ["mpirun.mpich", "-n", "2"]], ids=["outer", "inner"])
def test_an_unwritable_directory_gives_one_warning_and_the_job_runs_on(user, launcher):
    result = user.run(*launcher, "jobvet", "run", "-o", "/proc/r", "--", "sh", "-c", "exit 5")
    assert result.returncode == 5
    assert re.fullmatch(r"jobvet: warning: cannot create the directory /proc/r: .*\n", result.stderr)


def test_a_hard_limit_on_file_size_gives_warnings_and_the_job_runs_on(user):
    result = user.run("bash", "-c", "ulimit -f 1; exec jobvet run -- burn seconds=0.1")
    assert (result.returncode, result.stdout) == (0, "burnt\n") and "File too large" in result.stderr


def test_the_documented_views_are_the_real_ones_and_agree_with_the_report(user):
    report = user.record("mpirun.mpich", "-n", "2", "calls-mpich")
    path, = (user.directory / report.directory).glob("*.db")
    db = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    views = {name: [column[1] for column in db.execute(f"PRAGMA table_info({name})")]
             for name, in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()}
    page = (ROOT / "docs" / "recording.md").read_text()
    assert views == {name: re.findall(r"`(\w+)`", columns) for name, columns in re.findall(r"^\| `(\w+)` \|[^|]+\| (.+) \|$", page, re.M)}
    rank = report.rank(1)
    assert db.execute("SELECT pid, cpu_seconds FROM processes WHERE rank = 1").fetchall() == \
        [(rank["pid"], pytest.approx(rank["metrics"]["cpu_seconds"]["value"]))]
    assert db.execute("SELECT wait_seconds FROM threads WHERE tid = ?", [rank["pid"]]).fetchone()[0] == pytest.approx(rank["threads"][0]["wait_seconds"])
    assert db.execute("SELECT sum(count) FROM calls WHERE name = 'MPI_Barrier'").fetchone() == (20,)
    assert db.execute("SELECT complete FROM node").fetchone() == (1,)
    assert {value for value, in db.execute("SELECT value FROM variables WHERE name = 'PMI_RANK'")} == {"0", "1"}
    for query in re.findall(r"```sql\n(.*?)```", page, re.S):
        assert db.execute(query).fetchall()


def test_a_copy_of_a_recording_gives_the_same_report(user):
    report = user.record("burn", "seconds=0.1")
    user.run("cp", "-r", report.directory, "copy")
    assert user.report("copy") == report


def test_hostile_names_stay_text(user):
    name = "a\x1b[2Jb\udcff'\"\n$(x)"
    (user.directory / name).symlink_to(user.prefix / "bin" / "burn-libgomp")
    report = user.record("taskset", "-c", "0", "./" + name, "\x9b\u202e", env={"OMP_NUM_THREADS": "2", "OMP_X": "\x1b]0;t\x07"})
    assert report["job"]["name"] == "a\x1b[2Jb\ufffd'\"\n$(x)"
    assert "command" not in report.finding("threads-share-cpus")["fix"], "JSON cannot carry those bytes"
    for text in (report.result.stderr, user.text(report.directory), user.run("jobvet", "report", report.directory, "--json").stdout):
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\udcff]", text)


def test_the_suggested_command_survives_a_shell(user, two_cores):
    words = ["a b", "$(touch pwned)", "it's", "\x1b\n"]
    report = user.record("taskset", "-c", "0", "burn-libgomp", *words, env={"OMP_NUM_THREADS": "2"})
    suggestion = re.search(r"Try:  (.*)", report.result.stderr)[1]
    assert user.run("bash", "-c", "printf '%s\\0' " + suggestion).stdout.split("\0")[-6:] == ["burn-libgomp", *words, ""]


def test_a_disk_that_is_slow_to_sync_does_not_hide_a_short_job(user):
    slow_disk = "strace -f --seccomp-bpf -o /dev/null -e trace=fsync,fdatasync -e inject=fsync,fdatasync:delay_enter=2s:when=1".split()
    report = user.record("sh", "-c", "sleep 0.3; exec burn-static pthreads=2", before=slow_disk, env={"ASAN_OPTIONS": "detect_leaks=0"})
    process, = report.processes("burn-static")
    assert (process["watched"], len(process["threads"])) == ("static", 3)


def test_what_the_probes_report_does_not_wait_for_a_long_interval(user):
    with user.start("jobvet", "run", "-q", "--interval", "1h", "-o", "r", "--", "sh", "-c", "read x; marks; read x; exit 0", **PIPES) as job:
        wait_until(lambda: user.run("jobvet", "report", "r").returncode == 0)
        print(file=job.stdin, flush=True)
        running = wait_until(lambda: (report := user.report("r")).processes("marks") and report)
    finished = user.report("r")
    assert running["calls"] and [call["count"] for call in running["calls"]] == [call["count"] for call in finished["calls"]]
    assert finished["job"]["complete"] and finished.metric("cpu_seconds") > 0
