"""The job's directory is left alone, and a recording is found again wherever it lies."""
import contextlib
import os
import pathlib
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time

import pytest

from support import wait_until
from troubles import PIPES, processes_of


@pytest.fixture
def worker(user):
    """A user whose home is not the working directory."""
    home = user.directory
    assert user.run("mkdir", "work").returncode == 0
    user.directory = home / "work"
    user.env["XDG_STATE_HOME"] = None
    user.state = home / ".local/state/jobvet"
    return user


@pytest.fixture
def elsewhere(worker):
    """The same, with the state directory on another file system."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as path:
        os.chmod(path, 0o777)
        worker.env["XDG_STATE_HOME"] = path
        worker.state = pathlib.Path(path, "jobvet")
        yield worker


@pytest.fixture(autouse=True)
def without_leftovers_on_this_nodes_disk():
    def present():
        return set(pathlib.Path("/var/tmp").glob("jobvet-[0-9]*/*"))

    before = present()
    yield
    for path in present() - before:
        shutil.rmtree(path, ignore_errors=True)


def named_in(summary):
    return re.search(r"More: jobvet report (\S+)\n", summary)[1]


def latest(user, *options):
    """The directory that `jobvet report` finds by itself, or None."""
    result = user.run("jobvet", "report", "--json", *options)
    return re.match("jobvet: showing (.*)", result.stderr)[1] if result.returncode == 0 else None


def held(user, *options, script="true", **more):
    """A job that has been sampled, and runs `script` when its input ends."""
    job = user.start("jobvet", "run", *options, "--", "sh", "-c", f"read line; {script}", **PIPES, **more)
    wait_until(lambda: latest(user))
    return job


@pytest.mark.parametrize("script", [
    "git init -q --bare ../origin; git clone -q ../origin . && ls -A",
    "echo a >in1; echo b >in2; cat *",
    "echo a >in; tar -cf - . | tar -tf -",
], ids=["git-clone", "cat-all", "tar"])
def test_a_job_finds_its_directory_as_without_jobvet(worker, script):
    alone = worker.run("sh", "-c", script)
    files = set(os.listdir(worker.directory))
    worker.run("find", "-mindepth", "1", "-delete")
    watched = worker.run("jobvet", "run", "-q", "--", "sh", "-c", script)
    assert (watched.returncode, watched.stdout, watched.stderr) == (0, alone.stdout, alone.stderr)
    recording, = set(os.listdir(worker.directory)) - files
    assert re.fullmatch(r"jobvet-sh-\d+", recording) and worker.report(recording)["job"]["complete"]


def test_no_rank_of_the_inner_form_finds_anything_in_its_directory(worker):
    result = worker.run("mpirun.mpich", "-n", "2", "jobvet", "run", "--", "sh", "-c", "sleep 0.$((PMI_RANK * 3)); ls -A")
    assert result.stdout == "" and os.listdir(worker.directory) == [named_in(result.stderr)]
    assert len(worker.report(named_in(result.stderr)).processes("ls")) == 2


def test_a_job_that_works_in_the_home_itself_finds_nothing_there(user):
    user.env["XDG_STATE_HOME"] = None
    result = user.run("jobvet", "run", "--", "ls", "-A")
    assert result.stdout == "" and os.listdir(user.directory) == [named_in(result.stderr)]
    assert latest(user) == str(user.directory / named_in(result.stderr))


@pytest.mark.parametrize("home", ["missing", "read-only"])
def test_without_a_home_to_write_in_the_directory_is_still_left_alone(worker, home):
    worker.run("mkdir", "-m", "555", "../read-only")
    worker.env["HOME"] = str(worker.directory.with_name(home))
    result = worker.run("jobvet", "run", "--", "ls", "-A")
    assert result.stdout == "" and latest(worker) == str(worker.directory / named_in(result.stderr))
    assert not worker.directory.with_name("missing").exists()


@pytest.mark.parametrize("options", [[], ["-o", "out/r"]], ids=["default", "named"])
def test_a_job_that_empties_its_directory_loses_no_recording(worker, options):
    with held(worker, *options, script="burn seconds=0; find -mindepth 1 -delete; marks; ls -A; exit 3") as job:
        out, err = job.communicate()
    assert (job.returncode, out) == (3, "burnt\n99990000000\n")
    report = worker.report(named_in(err))
    assert report["job"]["complete"] and report.processes("burn") and report.processes("marks")
    assert latest(worker) == str(worker.directory / named_in(err))
    assert [path.suffix for path in pathlib.Path(latest(worker)).glob("[!.]*")] == [".db"]


def test_a_reader_that_opens_the_file_while_it_is_empty_does_it_no_harm(user):
    """SQLite deletes a journal that it finds beside an empty file."""
    for number in range(12):
        path = user.directory / f"r{number}" / f"{socket.gethostname().split('.')[0]}.0.db"
        with user.start("jobvet", "run", "-q", "-o", path.parent, "--", "true", **PIPES) as job:
            while job.poll() is None and not (path.exists() and path.stat().st_size):
                with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro&vfs=unix-none", uri=True)) as db:
                    db.execute("SELECT count(*) FROM sqlite_master")
            assert job.communicate() == ("", "")
        assert path.stat().st_size and user.report(path.parent)["job"]["complete"]


def test_reading_a_file_without_its_log_creates_none(user):
    """So it is for a moment while a recorder closes its file, which a log would make look open for ever."""
    report = user.record("true")
    path, = (user.directory / report.directory).glob("*.db")
    path.chmod(0o600)
    assert user.run("sqlite3", path, "PRAGMA journal_mode=WAL").stdout == "wal\n"
    assert user.report(report.directory)["job"]["complete"] and list(path.parent.glob("[!.]*")) == [path]


def test_a_job_may_empty_its_directory_at_once(worker):
    for _ in range(10):
        report = worker.record("find", "-mindepth", "1", "-delete", options=["-q"])
        assert report.result.stderr == "" and report["job"]["complete"]
        assert len(list((worker.directory / report.directory).glob("[!.]*"))) == 1


@pytest.mark.parametrize("script", ["rmdir $PWD", "chmod 555 ."], ids=["removed", "read-only"])
def test_a_recording_that_cannot_be_moved_stays_and_the_summary_says_where(worker, script):
    result = worker.run("jobvet", "run", "--", "sh", "-c", script)
    worker.directory = worker.directory.parent
    assert result.returncode == 0 and pathlib.Path(named_in(result.stderr)).parent == worker.state
    assert worker.report(named_in(result.stderr))["job"]["complete"]


@pytest.mark.parametrize("take", ["mkdir $0; echo mine >$0/file", "mkdir -m 755 $0", "echo mine >$0", "ln -s nowhere $0"])
def test_a_name_that_is_taken_by_the_end_is_left_to_its_owner(worker, take):
    with held(worker) as job:
        name = f"jobvet-sh-{job.pid}"
        worker.run("sh", "-c", take, name)
        before = worker.run("ls", "-lAR", name).stdout
        assert named_in(job.communicate()[1]) == name + ".2"
    assert worker.run("ls", "-lAR", name).stdout == before


def test_a_recording_is_copied_from_another_file_system(elsewhere):
    name = named_in(elsewhere.run("jobvet", "run", "--", "true").stderr)
    assert elsewhere.report(name)["job"]["complete"] and not (elsewhere.directory / name).is_symlink()
    assert elsewhere.run("find", elsewhere.state, "-name", "*.db*").stdout == ""


def test_a_copy_that_fails_leaves_the_recording_whole_and_nothing_else(elsewhere):
    result = elsewhere.run("bash", "-c", "ulimit -Sf 8; exec jobvet run -- true")
    assert result.returncode == 0 and "File too large; it stays in" in result.stderr
    assert os.listdir(elsewhere.directory) == [] and elsewhere.report(named_in(result.stderr))["job"]["complete"]


def test_report_opens_the_latest_recording_be_it_finished_running_or_killed(worker):
    refused = worker.run("jobvet", "report")
    assert refused.returncode == 2 and "no recording" in refused.stderr
    worker.record("true")
    assert latest(worker) == str(worker.directory / "recording1")
    with worker.start("jobvet", "run", "--", "sleep", "600") as job:
        running = wait_until(lambda: "jobvet-sleep" in (found := latest(worker) or "") and found)
        wait_until(lambda: worker.report(running)["job"]["command"])
        for pid in processes_of_home(worker):
            subprocess.run(["kill", "-KILL", str(pid)], capture_output=True)
        job.kill()
    assert latest(worker) == running and worker.report(running)["job"]["command"] == ["sleep", "600"]
    shutil.rmtree(running)
    assert latest(worker) == str(worker.directory / "recording1")


def processes_of_home(worker):
    home = worker.at_home()
    home.directory = worker.env["HOME"]
    return processes_of(home)


def test_report_finds_a_slurm_job_by_each_spelling_of_its_id(worker):
    jobs = {"plain": {"SLURM_JOB_ID": "47"},
            "array": {"SLURM_JOB_ID": "4711", "SLURM_ARRAY_JOB_ID": "4700", "SLURM_ARRAY_TASK_ID": "3"},
            "het": {"SLURM_JOB_ID": "90", "SLURM_JOB_ID_HET_GROUP_0": "90", "SLURM_JOB_ID_HET_GROUP_1": "91"}}
    for name, variables in jobs.items():
        worker.run("jobvet", "run", "-q", "-o", name, "--", "true", env=variables)
    spellings = {"47": "plain", "4711": "array", "4700_3": "array", "4700": "array", "90": "het", "91": "het", "90+0": "het", "90+1": "het"}
    assert {job: os.path.basename(latest(worker, "--job", job)) for job in spellings} == spellings
    for job, message in [("4700_4", "no recording of Slurm job 4700_4"), ("../x", "takes a Slurm job's id")]:
        refused = worker.run("jobvet", "report", "--job", job)
        assert refused.returncode == 2 and message in refused.stderr


def test_a_directory_that_another_job_has_reused_is_not_shown_as_the_first_jobs(worker):
    for job in "12":
        worker.run("sh", "-c", "rm -rf r; jobvet run -q -o r -- true", env={"SLURM_JOB_ID": job})
    assert (latest(worker, "--job", "1"), latest(worker, "--job", "2")) == (None, str(worker.directory / "r"))


def test_old_recordings_in_the_state_directory_are_kept_and_mentioned_once_a_day(worker):
    worker.run("sh", "-c", "jobvet run -q -o gone -- true; rm -r gone")
    kept = named_in(worker.run("sh", "-c", "mkdir d; cd d; jobvet run -- rmdir ../d").stderr)
    for path in worker.state.rglob("*"):
        os.utime(path, (time.time() - 8 * 86400,) * 2, follow_symlinks=False)
    first, second = (worker.run("jobvet", "run", "-q", "--", "true").stderr for _ in range(2))
    assert f"{worker.state} holds 1 old recording (" in first and second == ""
    assert worker.report(kept)["job"]["complete"]
    assert len(list(worker.state.glob("jobvet-*"))) == len(list(worker.state.glob("index/any,*"))) == 3


def test_attach_leaves_the_directory_alone_until_it_ends(worker):
    with worker.start("cat", **PIPES) as job, worker.start("jobvet", "attach", str(job.pid), **PIPES) as attach:
        assert str(worker.state) in attach.stderr.readline() and os.listdir(worker.directory) == []
        job.stdin.close()
        assert named_in(attach.communicate()[0]) == f"jobvet-pid-{job.pid}"
    assert latest(worker) == str(worker.directory / f"jobvet-pid-{job.pid}")


@pytest.mark.parametrize("command", ["run -q -- true", "run -q -o new/r/ -- true", "audit -o r"])
def test_a_new_recording_is_private(worker, command):
    worker.run("sh", "-c", f"umask 0; jobvet {command}")
    directory = next(worker.directory.rglob("*.db")).parent
    assert {path.stat().st_mode & 0o77 for path in [directory, *directory.iterdir()]} == {0}


def test_an_existing_directory_keeps_its_permissions_and_they_decide(worker):
    worker.run("sh", "-c", "umask 022; mkdir -m 750 r; jobvet run -q -o r -- true")
    file, = worker.directory.glob("r/*.db")
    assert (file.parent.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o750, 0o444)


def test_the_probe_is_preloaded_from_a_home_whose_name_has_a_blank(worker):
    home = worker.directory.with_name("my home")
    worker.run("sh", "-c", 'mkdir -p "$0/bin"; cp "$1/bin/jobvet" "$0/bin"; cp -r "$1"/lib* "$0"', home, worker.prefix)
    result = worker.run(home / "bin/jobvet", "run", "-q", "-o", "r", "--", "marks", env={"HOME": str(home)})
    assert result.stderr == "" and worker.report("r").processes("marks")[0]["watched"] == "probe"
