"""Jobs that start a container, which sees neither jobvet nor the node's /dev/shm."""
import subprocess

import pytest

from support import wait_until


@pytest.fixture
def box(user):
    """A bubblewrap command with the system's programs, and the test programs as /app."""
    (user.directory / "app").mkdir()
    subprocess.run(["cp", user.prefix / "bin/burn", user.directory / "app"], check=True)
    command = ["bwrap", "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc", "--ro-bind", str(user.directory / "app"), "/app", "--dev", "/dev",
               "--tmpfs", "/tmp", "--ro-bind", "/sys", "/sys", "--bind", "/proc", "/proc", "--chdir", "/tmp"]
    for name in ["bin", "lib", "lib64"]:
        command += ["--ro-bind-try", f"/{name}", f"/{name}"]
    if user.run(*command, "true").returncode:
        pytest.skip("this kernel gives ordinary users no namespaces")
    return command


@pytest.mark.parametrize("isolation", [[], ["--unshare-all"]], ids=["mounts", "everything"])
def test_a_container_runs_unchanged_and_is_watched_from_outside(user, box, isolation):
    # It burns until the recording has it, so that no load can make it too brief to be seen.
    (user.directory / "app/job").write_text("until [ -e /app/stop ]; do :; done; echo out; exit 5")
    with user.start("jobvet", "run", "-q", "-o", "r", "--", *box, *isolation, "sh", "/app/job", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        try:
            wait_until(lambda: "being in a container: job" in user.run("jobvet", "report", "r").stdout)
        finally:
            (user.directory / "app/stop").touch()
        assert (*job.communicate(), job.returncode) == (b"out\n", b"", 5)
    process, = user.report("r").processes("job")
    assert process["watched"] == "container" and process["threads"][0]["cpu_seconds"] > 0


@pytest.mark.parametrize("theirs", [None, "libm.so.6"])
def test_only_jobvets_own_settings_are_kept_from_a_container(user, box, theirs):
    env = {"LD_PRELOAD": theirs, "OMPI_MCA_orte_fork_agent": theirs and "nice -n 1", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    show = 'echo "${LD_PRELOAD-unset},${OMPI_MCA_orte_fork_agent-unset},${PRTE_MCA_odls_base_exec_agent-unset}"'
    alone = user.run(*box, "sh", "-c", show, env=env)
    watched = user.record("sh", "-c", '"$@"', "-", *box, "sh", "-c", show, env=env, options=["-q"]).result
    assert (watched.stdout, watched.stderr) == (alone.stdout, "") and alone.stdout.endswith(",unset\n")


def test_an_mpirun_inside_a_container_starts_its_ranks(user, box):
    result = user.record(*box, "mpirun.openmpi", "-n", "1", "/app/burn", "seconds=0", options=["-q"]).result
    assert result.stdout == "burnt\n"


def test_the_recipes_for_full_detail(user, box):
    share = ["--ro-bind", str(user.prefix), str(user.prefix), "--bind", "/dev/shm", "/dev/shm"]
    inside = user.run(*box, *share, "--bind", str(user.directory), "/out", "jobvet", "run", "-q", "-o", "/out/r", "--", "/app/burn", "seconds=0")
    assert (inside.stdout, inside.stderr) == ("burnt\n", "")
    probe, = user.prefix.glob("lib*/**/libjobvet-probe.so")
    outside = user.record(*box, *share, "--setenv", "LD_PRELOAD", str(probe), "/app/burn", "seconds=0")
    for report in [user.report("r"), outside]:
        assert [process["watched"] for process in report.processes("burn")] == ["probe"]
