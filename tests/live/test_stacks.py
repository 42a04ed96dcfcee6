"""Stacks of running threads, on programs whose time is split in a known way."""
import json
import os
import re
import shutil

import pytest

from building import SOURCES, line_of
from support import wait_until

SPLIT = {"hot": 0.6, "inner": 0.3, "cool": 0.1}


def about(share):
    return pytest.approx(share, abs=0.08)


def place(frame):
    return os.path.basename(frame["file"]), frame["line"]


def folded(user, report):
    lines = user.run("jobvet", "export", report.directory, "--format", "folded").stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def test_optimised_c_gets_its_split_its_lines_and_its_inlined_function(user, sampler):
    report = user.record("shares", "functions", "1.5")
    assert report["stacks"]["source"] == sampler and report["stacks"]["coverage"] > 0.9
    assert {name: report.hotspot(name)["self_share"] for name in SPLIT} == {name: about(share) for name, share in SPLIT.items()}
    assert place(report.hotspot("hot")) == ("shares.c", line_of("shares.c", "the hot line"))
    assert report.hotspot("inner")["inlined"] and place(report.hotspot("warm")) == ("shares.c", line_of("shares.c", "the inlined call"))
    assert report.hotspot("main")["total_share"] > 0.9 and report.hotspot("main")["self_share"] < 0.02
    assert re.search(r"Code +\d+ % hot \(shares.c:\d+\), \d+ % inner", report.result.stderr)

    stacks = folded(user, report)
    assert re.fullmatch("shares;_start;.*;main;one_round;hot", max(stacks, key=stacks.get))
    assert sum(stacks.values()) / 1e6 == pytest.approx(report.metric("cpu_seconds"), rel=0.1)
    assert not any(b"only-on-the-stack" in path.read_bytes() for path in (user.directory / report.directory).glob("*"))

    assert user.run("sh", "-c", f"jobvet export {report.directory} --format pprof >profile").returncode == 0
    top = user.run("go", "tool", "pprof", "-top", "-lines", "profile")
    first = next(line for line in top.stdout.splitlines() if " hot " in line).split()
    assert float(first[1].rstrip("%")) / 100 == about(0.6) and first[-1].endswith(f"shares.c:{line_of('shares.c', 'the hot line')}"), top


def test_cxx_and_fortran_have_the_names_of_their_source(user, sampler):
    cxx = user.record("shares-c++", "functions", "0.6")
    assert cxx["hotspots"][0]["function"] == "grid::hot" and cxx.hotspot("grid::inner")["inlined"]
    fortran = user.record("shares-fortran")
    assert fortran["hotspots"][0]["function"] == "field::relax" and fortran["hotspots"][0]["file"].endswith("shares.f90")
    assert fortran.hotspot("MAIN__._omp_fn.0")["total_share"] > 0.9 and fortran["time"]["spinning"] < 0.03


def test_stripped_code_is_shown_by_its_file_unless_its_debug_file_is_there(user):
    script = "cp $(command -v shares) bare && objcopy --only-keep-debug bare parted.debug && strip bare && objcopy --add-gnu-debuglink=parted.debug bare parted"
    assert user.run("sh", "-c", script).returncode == 0
    bare, parted = (user.record(f"./{name}", "functions", "0.6") for name in ["bare", "parted"])
    assert (bare["hotspots"][0]["function"], bare["hotspots"][0]["object"]) == (None, "bare") and "% [bare]" in bare.result.stderr
    assert place(parted.hotspot("hot")) == ("shares.c", line_of("shares.c", "the hot line"))
    for name in ["parted", "parted.debug"]:
        (user.directory / name).unlink()
    assert user.report(parted.directory) == parted


def test_a_program_that_is_removed_while_it_runs_keeps_its_names_and_is_not_held_open(user):
    (user.directory / "bin").mkdir()
    (user.directory / "bin").chmod(0o777)
    shutil.copy(user.prefix / "bin" / "shares", user.directory / "bin")
    script = "bin/shares functions 0.8 & sleep 0.4; rm bin/shares; wait; ls -l /proc/*/fd/ 2>/dev/null | grep -c $PWD/bin/shares; true"
    report = user.record("sh", "-c", script)
    assert report["hotspots"][0]["function"] == "hot" and report.result.stdout == "0\n"


def test_a_static_program_is_sampled_by_perf_and_says_why_not_otherwise(user, sampler):
    report = user.record("shares-static", "functions", "0.6")
    if sampler == "perf":
        assert report["hotspots"][0]["function"] == "hot" and report.hotspot("main")["total_share"] > 0.8
    else:
        assert not report["hotspots"] and "takes the probe" in report.notes()["unsampled"]


def test_the_account_has_a_known_split_of_uses_also_over_time(user, sampler):
    report = user.record("shares", "uses", "2.5", options=["--interval", "0.013"])
    time = report["time"]
    assert sum(time.values()) == pytest.approx(1) and report.processes()[0]["time"] == pytest.approx(time)
    known = 1 - time["waiting_for_cpu"] - time["unknown"]
    assert [time[use] / known for use in ["computing", "spinning", "kernel", "blocked"]] == [about(0.25)] * 4
    series = user.report(report.directory, "--series")["nodes"][0]["series"]
    lengths = [end - start for start, end in zip([series["start_seconds"], *series["seconds"]], series["seconds"])]
    seconds = {use: sum(value * length for value, length in zip(values, lengths)) for use, values in series["time"].items()}
    assert sum(seconds.values()) == pytest.approx(report["job"]["wall_seconds"], rel=0.15)
    assert seconds["spinning"] / sum(seconds.values()) == pytest.approx(time["spinning"], abs=0.1)


@pytest.mark.usefixtures("two_cores")
@pytest.mark.parametrize("runtime", ["gcc", "clang"])
def test_a_team_that_spins_through_a_serial_phase_is_not_computing(user, build_here, sampler, runtime):
    program = build_here("phases.c", "-fopenmp", compiler=runtime, name=f"phases-{runtime}")
    time = user.record(program, "serial", "1.2", env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active"})["time"]
    assert time["spinning"] / (time["spinning"] + time["computing"]) == about(0.45)


@pytest.mark.usefixtures("two_cores")
def test_a_blas_pool_that_spins_between_tiny_products_is_not_computing(user, sampler):
    code = "import numpy, time\na = numpy.ones((200, 200)); end = time.time() + 1\nwhile time.time() < end: a @ a; sum(range(300000))"
    time = user.record("python3", "-c", code, env={"OMP_NUM_THREADS": "2"})["time"]
    assert time["spinning"] > 0.3 and time["computing"] < 0.6


@pytest.mark.usefixtures("two_cores")
def test_each_rank_has_its_account_and_the_job_its_efficiencies(user):
    report = user.record("mpirun.mpich", "-n", "2", "stall-mpich", "sleep", "1")
    assert report.rank(0)["time"]["mpi"] > 0.85 and report.rank(1)["time"]["blocked"] > 0.7
    assert report["efficiency"] == pytest.approx({"parallel": 0.5, "load_balance": 0.5, "communication": 1}, abs=0.05)
    assert "Time of each rank" in user.text(report.directory)


def test_compare_names_the_functions_that_changed(user):
    before, after = (user.record("shares", "functions", seconds) for seconds in ["1.2", "0.3"])
    comparison = json.loads(user.run("jobvet", "compare", before.directory, after.directory, "--json").stdout)
    first = comparison["functions"][0]
    assert (first["function"], first["notable"]) == ("hot", True) and first["before"] - first["after"] == pytest.approx(0.54, abs=0.15)
    assert re.search(r"Functions.*\n  hot \(shares.c:\d+\) .* -\d\d %", user.run("jobvet", "compare", before.directory, after.directory).stdout)


def test_top_and_attach_see_the_function_of_a_running_program(user, perf):
    """Each look shows one sample, and one in a hundred falls into the reading of the clock."""
    with user.start("shares", "functions", "60") as job:
        try:
            wait_until(lambda: os.readlink(f"/proc/{job.pid}/exe").endswith("shares"))
            screen = user.run("jobvet", "top", str(job.pid), "--interval", "0.2", "-n", "5").stdout
            assert user.run("jobvet", "attach", str(job.pid), "--duration", "0.7", "-o", "r").returncode == 0
        finally:
            job.kill()
    assert re.search(r"\n +in .*(hot|inner|warm|cool) \(shares", screen) and user.report("r")["hotspots"][0]["function"] == "hot"


def test_without_stacks_there_is_a_reason_and_still_an_account(user):
    report = user.record("shares", "uses", "0.6", options=["--no-stacks"])
    assert report["stacks"] == {"source": None, "unavailable": "--no-stacks turned them off"}
    assert (report["hotspots"], report["waits"]) == ([], []) and report["time"]["blocked"] > 0.1
    export = user.run("jobvet", "export", report.directory, "--format", "folded")
    assert (export.returncode, export.stdout) == (2, "") and "--no-stacks" in export.stderr


def python_of(version):
    if version == "debian":
        return "/usr/bin/python3"
    if not os.environ.get("JOBVET_TEST_PYTHONS"):
        pytest.skip("conda-forge's Pythons are not installed")
    return f"{os.environ['JOBVET_TEST_PYTHONS']}{version}/bin/python3"


def record_python(user, version, way):
    shutil.copy(SOURCES / "work.py", user.directory)
    return user.record(python_of(version), "work.py", way)


def assert_has_python_frames(report):
    hottest = next(hotspot for hotspot in report["hotspots"] if hotspot["language"] == "python")
    assert hottest["function"] in ("step", "Solver.step") and place(hottest) == ("work.py", line_of("work.py", "the hot line"))
    assert hottest["self_share"] > 0.6 and report.hotspot("solve")["total_share"] >= hottest["self_share"] - 0.02
    assert any(hotspot["language"] == "native" and hotspot["self_share"] > 0.05 for hotspot in report["hotspots"])


@pytest.mark.parametrize("version", ["debian", *(f"3.{minor}" for minor in range(9, 16))])
def test_python_threads_have_their_frames_and_take_turns_on_the_gil(user, version):
    report = record_python(user, version, "threads")
    assert_has_python_frames(report)
    assert any(wait["waits_for"] == "the GIL" and wait["site"]["file"].endswith("work.py") for wait in report["waits"])
    workers = [thread for thread in report.processes()[0]["threads"] if thread["role"] != "main"]
    assert len(workers) == 2 and all(thread["gil_seconds"] > 0.2 for thread in workers)


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_forked_python_workers_have_their_frames(user, sampler, version):
    assert_has_python_frames(record_python(user, version, "forked"))


def test_a_python_that_is_not_known_gets_native_frames_and_a_reason(user):
    report = record_python(user, "3.8", "threads")
    assert "before 3.9" in report.notes()["no-python-frames"]
    assert report["hotspots"] and {hotspot["language"] for hotspot in report["hotspots"]} == {"native"}
