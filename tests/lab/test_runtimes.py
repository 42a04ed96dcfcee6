"""Runtimes and tools that, like the probe, get between a program and its libraries."""
import re
import subprocess

import pytest

from support import ALL_MPIS, SAMPLERS

NODE = """
const {Worker} = require('worker_threads');
console.log(require('child_process').spawnSync('sh', ['-c', 'exit 6']).status);
new Worker('require("worker_threads").parentPort.postMessage(42)', {eval: true}).on('message', answer => {
    require('fs').promises.readFile('/absent').catch(error => { console.log(answer, error.code); process.exitCode = 3; });
});
"""
# Older ThreadSanitizers cannot cope with the widest address randomisation.
FIXED_ADDRESSES = ["setarch", "--addr-no-randomize"]


def recorded(user, *command, status=0, env=None):
    """The report under the timers, of a command that must behave just as it does alone."""
    alone = user.run(*command, env=env)
    for flags in SAMPLERS.values():
        report = user.record(*command, options=["-q", *flags], status=status, env=env)
        assert (alone.returncode, alone.stdout, alone.stderr) == (status, report.result.stdout, report.result.stderr), flags
    assert report["job"]["complete"]
    return report


def test_java(user):
    report = recorded(user, "java", "-XX:-UsePerfData", "-Xmx64m", "-cp", f"{user.prefix}/bin", "Quirks", status=3)
    assert report.result.stdout == "5000050000\n6\ncaught\n"
    java = report.processes("java")[0]
    assert java["watched"] == "probe" and len(java["threads"]) > 5 and len(report.processes("sh")) == 1


def test_go_with_cgo(user):
    report = recorded(user, "spin-go")
    assert report.hotspot("main.main.func1")["file"].endswith("spin.go")


def test_gprof_still_finds_the_hot_function(user, build_here, sampler):
    program = build_here("shares.c", "-pg", name="shares-gprof")
    report = user.record(program, "functions", "0.6")
    flat = user.run("gprof", "-b", "-p", program).stdout.splitlines()[5].split()
    assert flat[-1] == "hot" and float(flat[0]) > 40
    assert ("profiling timer" in report.notes().get("unsampled", "")) == (sampler == "timer")


@pytest.mark.parametrize("tracer", ["gdb -q -batch -nx -ex run --args", "strace -f -e trace=none"])
def test_a_debugger_sees_no_signal_of_jobvets(user, sampler, tracer):
    result = user.record(*tracer.split(), "burn", "seconds=0.2", options=["-q"]).result
    assert "SIG" not in result.stdout + result.stderr and "exited" in result.stdout + result.stderr


def test_node(user):
    report = recorded(user, "node", "-e", NODE, status=3)
    assert report.result.stdout == "6\n42 ENOENT\n"
    assert max(len(process["threads"]) for process in report.processes() if process["watched"] == "probe") > 5


def test_valgrind_finds_no_fault_in_the_probe(user):
    assert recorded(user, "valgrind", "-q", "--error-exitcode=9", "marks").result.stdout == "99990000000\n"


def test_valgrind_still_finds_an_overflow(user):
    result = user.record("valgrind", "-q", "--error-exitcode=9", "quirks", "overflow", options=["-q"], status=9).result
    assert re.findall(r"== (\S.*)", result.stderr) == ["Invalid write of size 1"]


def test_tsan_is_quiet_on_a_right_program_and_still_finds_a_race(user):
    report = recorded(user, *FIXED_ADDRESSES, "race-tsan")
    assert report.result.stdout == "total 2\n" and report.processes("race-tsan")[0]["watched"] == "probe"
    with user.start("jobvet", "run", "-q", "--", *FIXED_ADDRESSES, "race-tsan", "unlocked", text=True,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        out, err = job.communicate()
    assert (job.returncode, out) == (66, "total 2\n") and "data race" in err and "'total'" in err


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_another_pmpi_tool_and_jobvet_both_see_every_call(user, mpi):
    preload = f'LD_PRELOAD="{user.prefix}/bin/libpmpi-tool-{mpi}.so $LD_PRELOAD" exec calls-{mpi}'
    report = user.record(f"mpirun.{mpi}", "-n", "2", "sh", "-c", preload)
    assert "the tool saw 10 barriers\n" in report.result.stdout
    assert report.counts(0)["MPI_Barrier"] == report.counts(1)["MPI_Barrier"] == 10


def test_a_storm_of_brief_threads_and_forks(user, sampler):
    report = user.record("storm", "2000", "300", options=["-q"])
    assert (report.result.stdout, report.result.stderr) == ("threads 999000, statuses 1080\n", "")
    assert report["job"]["complete"]
    path, = (user.directory / report.directory).glob("*.db")
    counts = user.run("sqlite3", "-readonly", path, "SELECT sum(tasks) FROM processes; SELECT sum(tasks) FROM threads").stdout
    assert counts.split() == ["301", str(301 + 4 + 2000)]
