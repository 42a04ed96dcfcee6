"""Every process and thread is followed, and nothing is counted twice."""
import contextlib
import os
import re
import sqlite3
import subprocess

import pytest

from support import ALL_MPIS, wait_until

# The kernel's own total for a shell and all that it has waited for, to the microsecond.
KERNEL_TOTAL = ("import resource as r, subprocess, sys, os; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); "
                "print(sum(sum(r.getrusage(w)[:2]) for w in (r.RUSAGE_SELF, r.RUSAGE_CHILDREN)), flush=True); os._exit(0)")


@pytest.mark.parametrize("script", [
    "burn seconds=0.5 pthreads=2",
    "for i in $(seq 400); do burn seconds=0.001; done",
    "for i in $(seq 400); do burn-static seconds=0.001; done",
    "for i in $(seq 50); do sh -c 'burn seconds=0.005 & burn-static seconds=0.005; wait'; done",
    "burn pthreads=1 'spawn=exec env burn seconds=0.5'",
], ids=["threads", "short-children", "short-static-children", "grandchildren", "child-of-a-thread"])
def test_cpu_seconds_are_within_2_percent_of_the_kernels(user, script):
    report = user.record("python3", "-c", KERNEL_TOTAL, "sh", "-c", script)
    assert report.metric("cpu_seconds") == pytest.approx(float(report.result.stdout), rel=0.02)


def test_each_short_child_is_listed_once_with_its_status(user):
    report = user.record("sh", "-c", "for i in $(seq 300); do env false; done; true")
    children = report.processes("false")
    assert len(children) == len({child["pid"] for child in children}) == 300
    assert {child["exit_status"] for child in children} == {1} and not report.processes("env")


def test_a_repeated_program_keeps_its_executable_and_says_how_much_waiting_is_unknown(user):
    loop = "for round in 1 2 3; do for i in $(seq 75); do $PWD/link; done; sleep 0.2; done"
    report = user.record("sh", "-c", f"ln -s /bin/true link; {loop}; ln -sf /bin/echo link; {loop}", options=["--interval", "0.05"])
    with contextlib.closing(sqlite3.connect(next((user.directory / report.directory).glob("*.db")))) as db:
        executables = [path for path, in db.execute("SELECT executable FROM raw_processes WHERE name = 'link' ORDER BY id")]
    assert executables == [os.path.realpath("/bin/true")] * 225 + [os.path.realpath("/bin/echo")] * 225
    unasked = [process["metrics"]["cpu_seconds"]["value"] for process in report.processes("link") if process["threads"][0]["wait_seconds"] is None]
    assert 0 < len(unasked) < 450
    assert report["metrics"]["wait_seconds"]["coverage"] == pytest.approx(1 - sum(unasked) / report.metric("cpu_seconds"), abs=0.1)


@pytest.mark.parametrize("program", ["burn", "burn-static"])
def test_daemons_and_children_of_threads_are_followed(user, program):
    # A static program's own time is that of its last sample, so they must be close together.
    report = user.record("sh", "-c", f"(setsid {program} seconds=0.4 &); burn pthreads=1 'spawn={program} seconds=0.6'", options=["--interval", "0.02"])
    burners = [process for process in report.processes(program) if process["command"][1].startswith("seconds")]
    used = [process["metrics"]["cpu_seconds"]["value"] for process in burners]
    assert len(used) == 2 and min(used) > 0.05
    assert report.metric("cpu_seconds") == pytest.approx(sum(used), abs=0.06)


def test_children_that_nobody_waits_for_still_count(user):
    code = ("import signal, subprocess, time; signal.signal(signal.SIGCHLD, signal.SIG_IGN); "
            "[subprocess.Popen(['burn', 'seconds=0.05']).wait() for _ in range(8)]")
    report = user.record("python3", "-c", code)
    used = sum(process["metrics"]["cpu_seconds"]["value"] for process in report.processes())
    assert len(report.processes("burn")) == 8 and report.metric("cpu_seconds") == pytest.approx(used, rel=0.05)


def test_a_daemon_that_outlives_the_job_does_not_hold_jobvet(user):
    report = user.record("sh", "-c", "setsid sleep 20 >/dev/null 2>&1 & echo $!; sleep 0.1")
    os.kill(int(report.result.stdout), 9)
    daemon, = [process for process in report.processes() if process["pid"] == int(report.result.stdout)]
    assert report["job"]["complete"] and daemon["end_seconds"] is None


def test_a_static_program_is_watched_from_outside(user):
    report = user.record("taskset", "-c", "0", "burn-static", "pthreads=2")
    process, = report.processes()
    assert (process["name"], process["watched"]) == ("burn-static", "static")
    assert [thread["role"] for thread in process["threads"]] == ["main", "unknown", "unknown"]
    assert "burn-static" in report.notes()["static"] and report.finding("threads-share-cpus")


def test_no_preload_puts_nothing_into_the_job(user):
    report = user.record("sh", "-c", "echo $LD_PRELOAD; burn seconds=0.3", options=["--no-preload"])
    assert report.result.stdout == "\nburnt\n" and "burn" in report.notes()["unprobed"]


def test_waiting_and_load_are_measured(user):
    report = user.record("taskset", "-c", "0", "burn", "pthreads=2")
    workers = [thread for thread in report.processes()[0]["threads"] if thread["role"] == "app"]
    assert [thread["cpus"] for thread in workers] == ["0", "0"]
    for thread in workers:
        assert thread["wait_seconds"] > 0.4 and thread["cpu_seconds"] + thread["wait_seconds"] > 0.95
    assert report.metric("cpu_load") == pytest.approx(2, abs=0.25)


def test_memory_peak_matches_time(user):
    report = user.record("time", "-f", "%M", "python3", "-c", "b = bytearray(b'x') * (200 << 20); del b", options=["-q"])
    assert report.metric("memory_peak_bytes") == pytest.approx(int(report.result.stderr) * 1024, rel=0.02)


def test_memory_of_concurrent_processes_adds_up(user):
    hold = "python3 -c 'import time; b = bytearray(b\"x\") * (100 << 20); time.sleep(1)'"
    report = user.record("sh", "-c", f"{hold} & {hold}; wait")
    assert 200 << 20 < report.metric("memory_peak_bytes") < 240 << 20


def test_a_python_process_is_named_by_its_script(user):
    (user.directory / "train.py").write_text("pass")
    assert user.record("python3", "-u", "train.py")["job"]["name"] == "train.py"


def test_only_allow_listed_variables_are_stored(user):
    report = user.record("sh", "-c", "burn-static seconds=0.2; true", env={"API_TOKEN": "hunter2", "OMP_PLACES": "cores", "SLURM_JOB_ID": "7"})
    stored = b"".join(path.read_bytes() for path in (user.directory / report.directory).glob("*.db"))
    assert b"hunter2" not in stored
    assert report["job"]["variables"]["openmp"]["OMP_PLACES"] == "cores"
    assert report["job"]["variables"]["submission"] == {"SLURM_JOB_ID": "7"}


def test_the_recorder_keeps_off_the_jobs_cpu(user, two_cores):
    with user.start("taskset", "-c", "1", "jobvet", "run", "-q", "--", "burn", "seconds=1", stdout=subprocess.DEVNULL) as job:
        def recorder_cpus():
            found = subprocess.run(["pgrep", "-P", str(job.pid), "jobvet-recorder"], capture_output=True).stdout
            return found and os.sched_getaffinity(int(found))
        wait_until(lambda: recorder_cpus() == {0}, 5)


@pytest.mark.parametrize("mpi", ALL_MPIS)
@pytest.mark.parametrize("form", ["outer", "inner"])
def test_both_forms_give_one_recording_with_ranks_and_one_summary(user, mpi, form):
    launcher = [f"mpirun.{mpi}", "-n", "2"]
    job = [f"burn-{mpi}-libgomp", "seconds=0.2"]
    result = user.run(*(["jobvet", "run", "--", *launcher] if form == "outer" else [*launcher, "jobvet", "run", "--"]), *job)
    assert (result.returncode, result.stdout) == (0, "burnt\n")
    name, = re.findall(r"More: jobvet report (\S+)", result.stderr)
    assert os.listdir(user.directory) == [name] and len(list((user.directory / name).glob("*.db"))) == 1
    report = user.report(name)
    assert sorted(process["rank"] for process in report.processes(job[0])) == [0, 1]
    assert report["job"]["complete"] and report["job"]["exit_status"] == 0
    assert [snapshot["name"] for snapshot in report.rank(1)["snapshots"]] == ["load", "main", "mpi-init", "mpi-finalize", "exit"]
    assert {thread["role"] for thread in report.rank(0)["threads"]} == ({"main"} if mpi == "intelmpi" else {"main", "mpi-helper"})


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_a_failing_rank_gives_the_launchers_usual_status(user, mpi):
    launcher = [f"mpirun.{mpi}", "-n", "2"]
    job = ["sh", "-c", "sleep 0.2; exit 7"]
    assert user.run(*launcher, *job).returncode == 7
    assert user.record(*launcher, *job, status=7)["job"]["exit_status"] == 7
    assert user.record(*job, before=launcher, status=7)["job"]["exit_status"] == 7


def test_open_mpi_still_finds_a_program_in_the_working_directory(user):
    (user.directory / "app").symlink_to(user.prefix / "bin" / "burn")
    report = user.record("mpirun.openmpi", "-n", "1", "-x", "LD_PRELOAD=libm.so.6", "app", "seconds=0.1",
                         env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert report.result.stdout == "burnt\n" and report.rank(0)["watched"] == "probe"


def test_open_mpis_path_option_comes_first(user):
    (user.directory / "own").mkdir()
    (user.directory / "own" / "uname").symlink_to(user.prefix / "bin" / "burn")
    assert user.record("mpirun.openmpi", "-n", "1", "--path", "own", "uname", "seconds=0").result.stdout == "burnt\n"


def test_ranks_repeat_across_steps(user):
    report = user.record("sh", "-c", "mpirun.mpich -n 2 burn seconds=0.1; mpirun.mpich -n 2 burn seconds=0.1")
    assert sorted((process["step"], process["rank"]) for process in report.processes("burn")) == [(0, 0), (0, 1), (1, 0), (1, 1)]
