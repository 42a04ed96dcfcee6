"""File bytes that go around libc, against known answers. Unless a test holds its job, no sample is taken while it runs."""
import csv
import os
import signal
import subprocess

import pytest

from support import MPIS, parts, wait_until

MIB = 1 << 20
SIZE = 20 * MIB
UNSAMPLED = ["--interval", "600"]
UNSUPPORTED = 77
LINKINGS = ["bypass", "bypass-static"]


def about(size):
    """The kernel counts the file system's own blocks too, and the program's pages if they were not cached."""
    return pytest.approx(size, rel=0.1, abs=MIB)


def moved(subject):
    return subject["metrics"]["fs_read_bytes"]["value"], subject["metrics"]["fs_write_bytes"]["value"]


def marks(subject, name):
    return subject["metrics"][name]["estimated"], subject["metrics"][name]["lower_bound"]


@pytest.fixture
def on_disk(user):
    if subprocess.run(["stat", "-fc", "%T", user.directory], capture_output=True, text=True).stdout.strip() == "tmpfs":
        pytest.skip("the temporary directory is on tmpfs")


@pytest.fixture
def cached_input(user):
    (user.directory / "input").write_bytes(bytes(SIZE))


@pytest.fixture
def uncached_input(user, on_disk, cached_input):
    with open(user.directory / "input") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def record(user, *command, options=UNSAMPLED):
    if any(way.startswith(("ring", "native")) for way in command) and user.run(*command[:2]).returncode == UNSUPPORTED:
        pytest.skip("the kernel or the container forbids io_uring or AIO")
    return user.record(*command, options=options)


def hold(user, *command, until):
    """Record a job that holds on until its report so far satisfies `until`."""
    with user.start("jobvet", "run", "-q", "-o", "held", "--interval", "0.05", "--", *command):
        try:
            wait_until(lambda: user.run("jobvet", "report", "held").returncode == 0 and until(user.report("held")), 60)
        finally:
            (user.directory / "release").touch()
    return user.report("held")


@pytest.mark.parametrize("program", LINKINGS)
@pytest.mark.parametrize("way", ["raw-write", "mapped-write", "posix-aio", "native-aio", "ring-write"])
def test_a_write_around_libc_is_counted_from_the_kernel_and_marked(user, on_disk, program, way):
    report = record(user, program, way)
    assert moved(report) == moved(report.processes()[0]) == (about(0), about(SIZE))
    assert report["metrics"]["fs_write_bytes"]["estimated"] and "/proc/PID/io" in report["metrics"]["fs_write_bytes"]["source"]
    assert sum(mount.get("fs_write_bytes") or 0 for mount in parts(report["nodes"][0], "mount").values()) == moved(report)[1]


@pytest.mark.parametrize("way, read, written", [("write", 0, SIZE), ("read", SIZE, 0), ("sendfile", SIZE, SIZE), ("copy-range", SIZE, SIZE),
                                                ("pipe", 0, 0), ("socket", 0, 0), ("synced-appends", 0, 200)])
def test_a_static_program_that_ends_between_samples_moves_what_a_dynamic_one_does(user, on_disk, cached_input, way, read, written):
    dynamic, static = (record(user, program, way) for program in LINKINGS)
    assert moved(dynamic) == (read, written) and marks(dynamic, "fs_read_bytes") == marks(dynamic, "fs_write_bytes") == (False, False)
    assert moved(static) == (about(read), about(written)) and static["metrics"]["fs_write_bytes"]["estimated"]


def test_a_go_program_is_counted(user, on_disk):
    report = record(user, "files-go")
    assert moved(report) == (about(SIZE), about(SIZE)) and marks(report, "fs_write_bytes") == (True, False)


@pytest.mark.parametrize("program", LINKINGS)
@pytest.mark.parametrize("way", ["raw-read", "mapped-read"])
def test_a_read_from_the_disk_around_libc_is_counted(user, uncached_input, program, way):
    assert moved(record(user, program, way)) == (about(SIZE), about(0))


@pytest.mark.parametrize("way", ["mapped-read", "ring-read"])
def test_a_read_that_the_kernel_does_not_count_makes_a_lower_bound_in_every_view(user, cached_input, way):
    report = record(user, "bypass", way, "read")
    assert moved(report)[0] == SIZE and marks(report, "fs_read_bytes") == (True, True)
    assert "at least 20.0 MiB read" in user.text(report.directory)
    rows = csv.DictReader(user.run("jobvet", "export", report.directory, "--format", "csv").stdout.splitlines())
    assert [row["lower_bound"] for row in rows if (row["scope"], row["metric"]) == ("job", "fs_read_bytes")] == ["1"]
    samples = user.run("jobvet", "export", report.directory, "--format", "prometheus").stdout.splitlines()
    assert 'accuracy="lower_bound"' in next(line for line in samples if line.startswith("jobvet_job_fs_read_bytes{"))


def test_a_static_programs_mapping_makes_a_lower_bound(user, cached_input):
    report = hold(user, "bypass-static", "mapped-read", "hold", until=lambda report: report["metrics"]["fs_read_bytes"].get("lower_bound"))
    assert moved(report) == (about(0), 0)


@pytest.mark.parametrize("options", [UNSAMPLED, ["--interval", "0.01"]], ids=["unsampled", "sampled"])
@pytest.mark.parametrize("script, times", [
    ("bypass write mapped-write raw-write", 3),
    ("bypass write; bypass-static write; bypass mapped-write; true", 3),
    ("(sh -c 'bypass-static write; bypass write; true'; true); bypass-static pipe; true", 2),
    ("head -c 20M /dev/zero >first; exec bypass-static write", 2),
    ("for i in 1 2 3; do bypass-static write & done; wait", 3),
    ("seq 2000000 | tr 0 1 | cksum; bypass mapped-write", 1),
], ids=["one-process", "children", "grandchildren", "exec", "side-by-side", "pipeline"])
def test_no_byte_counts_twice_or_not_at_all_in_a_tree_of_processes(user, on_disk, script, times, options):
    assert moved(record(user, "sh", "-c", script, options=options)) == (about(0), about(times * SIZE))


@pytest.mark.parametrize("script, times", [
    ("(sleep 0.45; exec bypass-static write); sleep 0.9", 1),
    ("for i in 1 2 3; do (sleep 0.45; exec bypass-static write) & done; wait; sleep 0.9", 3),
], ids=["one", "several"])
def test_what_a_child_writes_after_its_last_sample_stays_counted_while_its_parent_runs_on(user, on_disk, script, times):
    assert moved(record(user, "sh", "-c", script, options=["--interval", "0.3"])) == (about(0), about(times * SIZE))


@pytest.mark.parametrize("script, times", [
    ("((bypass-static write; sleep 0.25; bypass mapped-write; bypass raw-write; true); true); true", 3),
    ("(bypass-static pipe; sleep 0.25; bypass raw-write; true); true", 1),
], ids=["nested", "after-a-pipe"])
def test_a_subshell_that_ends_before_its_calls_are_read_again_adds_no_bytes(user, on_disk, script, times):
    assert moved(record(user, "sh", "-c", script, options=["--interval", "0.2"])) == (about(0), about(times * SIZE))


def test_a_static_program_that_is_killed_loses_no_byte(user, on_disk):
    with user.start("jobvet", "run", "-q", "-o", "killed", *UNSAMPLED, "--", "bypass-static", "write", "hold"):
        output = wait_until(lambda: [path for path in user.directory.glob("output-*") if path.stat().st_size == SIZE])
        os.kill(int(output[0].name.split("-")[1]), signal.SIGKILL)
    assert moved(user.report("killed")) == (about(0), about(SIZE))


def test_a_static_programs_writes_to_tmpfs_are_known_from_its_open_files(user, in_memory):
    report = hold(user, "bypass-static", "write", "hold", until=lambda report: (moved(report)[1] or 0) >= SIZE)
    assert moved(report)[1] == SIZE and marks(report, "fs_write_bytes") == (True, False)


def test_writes_that_nothing_bears_out_make_a_lower_bound(user, in_memory):
    """On tmpfs, POSIX AIO reaches no storage and moves no position."""
    report = record(user, "bypass-static", "posix-aio")
    assert moved(report)[1] <= SIZE and marks(report, "fs_write_bytes") == (True, True)


def test_what_was_written_before_attaching_does_not_count(user, on_disk):
    with user.start("bypass-static", "write", "hold", "mapped-write", "write") as job:
        wait_until(lambda: any(path.stat().st_size == SIZE for path in user.directory.glob("output-*")))
        try:
            assert user.run("jobvet", "attach", str(job.pid), "--duration", "0.3", "-o", "attached").returncode == 0
        finally:
            (user.directory / "release").touch()
    assert moved(user.report("attached")) == (0, 0)


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("way", ["collective", "nonblocking"])
def test_mpi_io_is_counted(user, on_disk, mpi, way):
    """The MPI library's own files of shared memory count too, so they are kept off the disk."""
    report = user.record(f"mpirun.{mpi}", "-n", "2", f"mpi-io-{mpi}", way, env={"TMPDIR": "/dev/shm", "OMPI_MCA_rmaps_base_oversubscribe": "1"})
    in_memory = parts(report["nodes"][0], "mount").get("/dev/shm", {}).get("fs_write_bytes", 0)
    assert moved(report)[1] - in_memory == about(32 * MIB)
