"""What looks like a fault and is none. Here nothing depends on the machine, so silence is exact."""
import shutil

import pytest

from scenes import Scene, machine
from support import ROOT

MPIRUN = ["mpirun", "-n", "2", "./app"]
OPENMP = ["libgomp.so.1"]


@pytest.mark.parametrize("recording", ["solver-on-two-nodes", "solver-with-two-threads"])
def test_real_recordings_of_healthy_jobs_open_whole_and_raise_no_warning(user, recording):
    shutil.copytree(ROOT / "tests/recordings" / recording, user.directory / "r")
    report = user.report("r")
    assert report.warnings() == set() and report.notes() == {} and report["job"]["complete"]
    assert report.metric("cpu_seconds") > 1 and report["calls"] and report["spikes"]
    assert "No warnings." in user.text("r", "--fail-on", "warning")


def test_unbound_ranks_that_fit_are_only_noted(user):
    scene = Scene(user, MPIRUN)
    for rank in range(8):
        scene.rank(rank, 8, launcher="hydra")
    report = scene.report()
    assert report.ids() == {"unbound"} and not report.warnings()


def test_ranks_that_share_a_socket_with_room_to_spare(user):
    scene = Scene(user, MPIRUN)
    for rank, cpus in enumerate(["0-3", "4-7", "0-3"]):
        scene.rank(rank, 3, cpus)
    assert scene.report().ids() == set()


def test_idle_helper_threads_and_sleeping_pools(user):
    scene = Scene(user, MPIRUN)
    for rank in range(8):
        process = scene.rank(rank, 8, str(rank))
        for library in ["libopen-pal.so.40", "libpmix.so.2", "libcuda.so.1", *["libopenblas.so.0"] * 7]:
            scene.thread(process, str(rank), run=0.001, wait=0.002, library=library)
    report = scene.report()
    assert report.ids() == set()
    assert [thread["role"] for thread in report.rank(0)["threads"][:5]] == ["main", "mpi-helper", "mpi-helper", "gpu-helper", "blas"]


@pytest.mark.parametrize("launcher_run, expected", [(0.01, set()), (0.5, {"ranks-share-cpus"})])
def test_a_launcher_is_exempt_only_while_it_is_idle(user, launcher_run, expected):
    scene = Scene(user, MPIRUN, machine(1, 1))
    scene.process(["orted"], run=launcher_run, wait=launcher_run)
    scene.rank(0, 1, run=1 - launcher_run, wait=launcher_run)
    assert scene.report().ids() == expected


def test_children_and_pools_that_take_turns(user):
    scene = Scene(user, ["./steps"], machine(1, 2))
    for start in range(2):
        scene.process(["step"], "0", span=(start, start + 1))
    last = scene.process(["app"], run=0, span=(2, 4))
    for library, span in [("libgomp.so.1", (2, 3)), ("libopenblas.so.0", (3, 4))] * 2:
        scene.thread(last, library=library, span=span)
    assert scene.report().ids() == set()


@pytest.mark.parametrize("seconds, crowded_for", [(0.3, 0.3), (60, 1)], ids=["too-short", "start-up"])
def test_brief_waiting(user, seconds, crowded_for):
    scene = Scene(user, ["./app"], seconds=seconds)
    process = scene.process(["app"], run=0.99, wait=0.01)
    scene.thread(process, "0", run=0.5, wait=0.5, span=(0, crowded_for), library="")
    scene.thread(process, "0", run=0.5, wait=0.5, span=(0, crowded_for), library="")
    if seconds < 1:
        assert scene.report().ids() == set()
    else:
        assert scene.report().warnings() == set()


def test_a_main_thread_on_one_cpu_with_its_workers_elsewhere(user):
    scene = Scene(user, ["./app"], variables={"OMP_PROC_BIND": "true"})
    process = scene.process(["app"], libraries=OPENMP)
    scene.bind(2, 0.001, "0")
    for cpu in range(1, 8):
        scene.bind(scene.thread(process, "0"), 0.002, str(cpu))
    assert scene.report().ids() == set()


@pytest.mark.parametrize("masks", [["0-1", "4-5"], [str(cpu) for cpu in range(8)]], ids=["a-thread-per-core", "every-core-busy"])
def test_smt_in_proper_use(user, masks):
    scene = Scene(user, MPIRUN, machine(2, 2, 2))
    for rank, cpus in enumerate(masks):
        scene.rank(rank, len(masks), cpus)
    assert scene.report().ids() == set()


ALLOCATION = {"SLURM_JOB_ID": "1", "SLURM_CPUS_ON_NODE": "16"}


@pytest.mark.parametrize("cpus, others, variables, expected", [
    ([*range(1, 8), *range(9, 16)], [], ALLOCATION, set()),
    (range(0, 16, 2), [], ALLOCATION, set()),
    ([0, 1, 8, 9], [], ALLOCATION, set()),
    (range(4), range(4, 16), ALLOCATION, set()),
    (range(4), [], {**ALLOCATION, "SLURM_CPUS_ON_NODE": "4"}, set()),
    (range(4), [], ALLOCATION, {"allocated-cpus-idle"}),
], ids=["reserved", "every-other-core", "two-per-socket", "another-jobs", "not-allocated", "wasted"])
def test_idle_cores(user, cpus, others, variables, expected):
    scene = Scene(user, MPIRUN, machine(2, 8), variables=variables)
    scene.others = dict.fromkeys(others, 1)
    for rank, cpu in enumerate(cpus):
        scene.rank(rank, len(cpus), str(cpu))
    assert scene.report().warnings() == expected


@pytest.mark.parametrize("stranger_pid, expected", [(2001, set()), (666, {"foreign-load"})])
def test_a_sibling_in_another_file_is_not_foreign_load(user, stranger_pid, expected):
    for rank in range(2):
        scene = Scene(user, ["./app"], form="inner")
        scene.rank(rank, 2, str(rank), launcher="slurm", run=0.5 + rank / 2, wait=0.5 - rank / 2, pid=2000 + rank, is_root=1)
        if rank == 0:
            scene.others = {0: 0.5}
            scene.counters.append(("stranger", scene.insert("strangers", pid=stranger_pid, name="app"), [5e8, None]))
        report = scene.report()
    assert report.warnings() == expected and len(report["nodes"]) == 1 and report["job"]["ranks"] == 2


def test_a_wide_mask_in_a_vm_is_no_locality_fault_while_threads_stay(user):
    scene = Scene(user, ["./app"], virtual=1)
    process = scene.process(["app"], on=0)
    scene.thread(process, library="", on=7)
    assert scene.report().ids() == set()
    assert "under a hypervisor" in user.text("scene")


@pytest.mark.parametrize("throttled, expected", [(0, set()), (10, {"quota-throttled"})])
def test_a_quota_matters_only_when_it_throttles(user, throttled, expected):
    scene = Scene(user, ["./app"])
    cgroup = scene.insert("cgroups", path="/job", cpus=scene.all, quota_us=400000, period_us=100000)
    scene.counters.append(("cgroup", cgroup, [10, throttled, 0]))
    scene.process(["app"], run=1 - throttled / 20, wait=throttled / 20, cgroup=cgroup)
    assert scene.report().ids() == expected


def test_missing_schedstat_is_not_measured_rather_than_zero(user):
    scene = Scene(user, ["./app"], form="inner")
    process = scene.process(["app"], "0", run=0.5, wait=None, is_root=1)
    scene.thread(process, "0", run=0.5, wait=None)
    report = scene.report()
    assert report.metric("cpu_load") is None and "schedstat" in report["metrics"]["cpu_load"]["unavailable"]
    assert report.processes()[0]["threads"][0]["wait_seconds"] is None and "no-waiting" in report.notes()
    assert "load not measured" in user.text("scene")


def test_ranks_that_leave_cpu_0_for_isolated_cpus_of_their_own(user):
    scene = Scene(user, MPIRUN, [(*row[:6], int(row[0] >= 6)) for row in machine()], start_cpus="0-5")
    for rank in range(2):
        scene.rank(rank, 2, "0")
        scene.bind(2 + rank, 0.05, str(6 + rank), library="")
    assert scene.report().warnings() == set()


def test_a_launcher_that_stirs_on_the_isolated_cpu_does_not_take_the_ranks_fix(user):
    cpus = [(*row[:6], row[0] >= 6) for row in machine()]
    command = ["mpirun.mpich", "-n", "2", "./app"]
    scene = Scene(user, ["taskset", "-c", "6,7", *command], cpus)
    launcher = scene.process(command, "6,7", run=0.3, wait=0.7, span=(0, 1), on=6)
    for rank in range(2):
        scene.rank(rank, 2, "6,7", launcher="hydra", run=0.5, wait=0.5, on=6, parent=launcher)
    assert "user:6,7" in scene.report().finding("stacked-on-isolated")["fix"]["command"]
