"""Injected delays are found, with their rank and cause. They last 20 ms or more, because a VM has
spikes of its own; bench/ scores shorter ones."""
import json
import shutil

import pytest

from support import ALL_MPIS, BIND_TO_CORE

pytestmark = pytest.mark.usefixtures("two_cores")
IN_KERNEL = 32768
WAITING_CALL = {"allreduce": "MPI_Allreduce", "gather": "MPI_Gather", "recv": "MPI_Recv", "any": "MPI_Recv",
                "wait": "MPI_Waitall", "persistent": "MPI_Waitall"}


def delayed(user, mpi, pattern, cause, options=()):
    """The spikes of rank 0 in the rounds that were delayed. Other load can swallow one."""
    report = user.record(f"mpirun.{mpi}", "-n", "2", *BIND_TO_CORE[mpi], f"delays-{mpi}", pattern, cause, "30000", "5", options=options)
    rounds = [int(line) for line in report.result.stdout.split()]
    return report, [spike for spike in report["spikes"] if (spike["rank"], spike["name"]) == (0, WAITING_CALL[pattern]) and spike["call"] in rounds]


def rooted_in(spikes, rank, cause):
    return [spike for spike in spikes if (spike["root"]["rank"], spike["root"]["cause"]) == (rank, cause)]


@pytest.mark.parametrize("options, tier", [(["--no-perf"], "counters"), ([], None)], ids=["no-perf", "default"])
@pytest.mark.parametrize("cause", ["preempted", "page-fault", "blocked", "signal", "compute"])
def test_each_cause_is_found_on_the_other_rank(user, cause, options, tier):
    report, spikes = delayed(user, "openmpi", "allreduce", cause, options)
    right = rooted_in(spikes, 1, cause)
    assert len(right) >= 3, json.dumps(spikes, indent=1)
    assert tier in (None, report["latency"]["tier"])
    for spike in right:
        assert sum(part["ns"] for part in spike["parts"]) == spike["duration_ns"] - spike["usual_ns"]
    timed = cause in ("preempted", "blocked", "signal")
    assert any((spike["parts"][0]["cause"], spike["parts"][0]["evidence"]) == (cause, "measured" if timed else "inferred") for spike in right)


def test_the_probe_tells_a_delay_in_the_kernel_from_one_in_the_program(user):
    def in_kernel(cause):
        path, = (user.directory / delayed(user, "openmpi", "allreduce", cause)[0].directory).glob("*.db")
        query = f"SELECT count(*) FROM raw_outliers WHERE place = 'gap' AND number % 1000 = 0 AND flags & {IN_KERNEL}"
        return int(user.run("sqlite3", "-readonly", path, query).stdout)

    assert in_kernel("page-fault") > in_kernel("compute")


@pytest.mark.parametrize("pattern", ["gather", "recv", "any", "wait", "persistent"])
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_waits_are_followed_through_each_pattern(user, mpi, pattern):
    right = rooted_in(delayed(user, mpi, pattern, "blocked")[1], 1, "blocked")
    assert len(right) >= 3 and {spike["root"]["linked_by"] for spike in right} == {"call-number"}
    assert f"in {WAITING_CALL[pattern]} for rank 1, which was asleep" in right[0]["summary"]
    assert right[0]["site"]["file"].endswith("delays.c")


def test_a_wait_is_followed_through_two_communicators(user):
    report = user.record("mpirun.openmpi", "-n", "4", "--oversubscribe", "delays-openmpi", "grid", "blocked", "80000", "5")
    spikes = [spike for spike in report["spikes"] if spike["rank"] == 0 and spike["name"] == "MPI_Barrier" and spike["call"] % 100 == 0]
    right = rooted_in(spikes, 3, "blocked")
    assert len(right) >= 3, json.dumps(spikes, indent=1)
    assert "for rank 2, which waited in MPI_Allreduce for rank 3, which was asleep" in right[0]["summary"]


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_the_gather_example(user, mpi):
    report = user.record(f"mpirun.{mpi}", "-n", "2", *BIND_TO_CORE[mpi], f"gather-{mpi}", "1000000", "731204", "100000")
    assert report.counts(0) == {"MPI_Gather": 1000000}
    spike = next(spike for spike in report["spikes"] if (spike["rank"], spike["call"]) == (0, 731204))
    assert rooted_in([spike], 1, "blocked") and spike["site"]["function"] == "main"
    assert "blocked" in {finding["cause"] for finding in report.findings("latency-noise")}


def on_scripted_clock(user, *arguments):
    tree = user.directory / "scripted"
    tree.mkdir()
    shutil.copy(user.prefix / "bin" / "jobvet", tree)
    shutil.copy(user.prefix / "bin" / "libscripted-probe.so", tree / "libjobvet-probe.so")
    assert user.run("scripted/jobvet", "run", "-o", "r", "--", "mpirun.mpich", "-n", "2", "scripted", *arguments).returncode == 0
    return user.report("r")


def test_long_steps_that_come_regularly_are_no_spikes_but_one_that_stands_out_is(user):
    """A few of each length pass before the pattern is known. A step that the machine really preempts is kept too, but not as overdue."""
    report = on_scripted_clock(user, "steps")
    assert sum(cause["count"] for cause in report["latency"]["causes"]) < 100, "of 500,000 long gaps"
    path, = (user.directory / "r").glob("*.db")
    late = user.run("sqlite3", "-readonly", path, "SELECT number FROM raw_outliers WHERE place = 'gap' AND number > 10000 AND flags & 2").stdout
    assert late.split() == ["600001", "600001"]


def test_the_tail_of_a_site_is_split_by_cause_with_a_remedy_for_each(user):
    report = user.record("mpirun.openmpi", "-n", "2", "delays-openmpi", "allreduce", "signal", "20000", "20")
    tail = next(tail for tail in report["latency"]["tails"] if (tail["rank"], tail["name"]) == (0, "MPI_Allreduce"))
    assert sum(row[2] for row in tail["histogram_cycles"]) == tail["count"] == 20999
    assert sum(cause["count"] for cause in tail["causes"]) == tail["slow_count"]
    signal, = [cause for cause in tail["causes"] if cause["cause"] == "signal"]
    assert 12 <= signal["count"] <= 20 and signal["ns"] > 12 * 19e6
    text = " ".join(user.text(report.directory).split())
    assert f"Of {tail['slow_count']:,} slow calls" in text and "Switch off the timer or profiler" in text


def test_one_slow_call_among_a_million_on_a_scripted_clock(user):
    report = on_scripted_clock(user)
    spike, = report["spikes"]
    assert (spike["rank"], spike["name"], spike["call"]) == (1, "MPI_Gather", 731204)
    calls = {call["rank"]: call for call in report["calls"]}
    assert calls[0]["count"] == calls[1]["count"] == 1000000
    assert (calls[0]["max_cycles"], calls[1]["max_cycles"]) == (pytest.approx(4000, abs=5), pytest.approx(46000, abs=5))
    assert calls[1]["p50_cycles"] == pytest.approx(2500, rel=0.01) and calls[1]["p99_cycles"] == pytest.approx(3970, rel=0.02)
    assert spike["duration_ns"] == pytest.approx(calls[1]["max_ns"], rel=0.01)


def test_periodic_noise_is_a_finding_with_its_period_and_compute_is_imbalance(user):
    command = ["mpirun.openmpi", "-n", "2", "delays-openmpi", "allreduce"]
    noisy = user.record(*command, "signal", "20000", "25")
    finding, = [finding for finding in noisy.findings("latency-noise") if finding["cause"] == "signal"]
    assert finding["severity"] != "info" and finding["ranks"] == [1] and finding["lost_seconds"] >= 0.45
    uneven = user.record(*command, "compute", "40000", "20")
    assert uneven.finding("mpi-imbalance")["ranks"] == [1]
    assert not {"compute", "signal", "blocked"} & {finding["cause"] for finding in uneven.findings("latency-noise") if finding["severity"] != "info"}


@pytest.mark.parametrize("program", ["marks", "marks-no-pie", "marks-c++"])
def test_marks_give_any_loop_the_same_analysis(user, program):
    report = user.record(program)
    assert report.result.stdout == user.run(program).stdout == user.run("marks-static").stdout == "99990000000\n"
    assert report.counts(None) == {"step": 2000, "inner": 2000}
    spike = next(spike for spike in report["spikes"] if (spike["name"], spike["call"]) == ("step", 1234))
    assert spike["root"]["cause"] == "blocked" and spike["site"]["file"].endswith("marks.c")


def test_noise_finds_an_injected_disturbance(user):
    """A process of higher priority takes CPU 1 for 30 ms at a time."""
    disturb = "import time\nwhile True:\n time.sleep(0.2); t = time.time() + 0.03\n while time.time() < t: pass"
    idle = ["chrt", "--idle", "0"]
    with user.start("taskset", "-c", "1", "python3", "-c", disturb) as rival:
        try:
            result = user.run(*idle, "jobvet", "noise", "--cpus", "1", "--duration", "1.5", "--json")
        finally:
            rival.kill()
    cpu, = json.loads(result.stdout)["cpus"]
    assert (cpu["cpu"], cpu["causes"][0]["cause"]) == (1, "preempted")
    assert cpu["causes"][0]["seconds"] > 0.12 and cpu["max_ns"] >= cpu["worst"][0]["duration_ns"] > 5e6
    assert 1.4 < cpu["seconds"] and cpu["lost_share"] == pytest.approx(cpu["lost_seconds"] / cpu["seconds"])
    assert cpu["worst"][0]["cause"] == "preempted" and sum(row[2] for row in cpu["histogram"]) >= 5


@pytest.mark.parametrize("options, message", [(["--cpus", "9999"], "cannot run on CPU 9999"), (["--cpus", "1-"], "takes a list"),
                                              (["--duration", "0"], "from 0.1 to 86400 seconds"), (["-o", ""], "needs a directory"),
                                              (["-o", "/proc/x"], "jobvet: cannot create the directory")])
def test_noise_refuses_bad_options(user, options, message):
    result = user.run("jobvet", "noise", *options)
    assert result.returncode == 2 and message in result.stderr


def test_noise_prints_each_cpu_and_leaves_nothing_behind(user):
    result = user.run("jobvet", "noise", "--duration", "0.2", env={"TMPDIR": str(user.directory)})
    assert "CPU 0: " in result.stdout and "CPU 1: " in result.stdout and not list(user.directory.iterdir())
