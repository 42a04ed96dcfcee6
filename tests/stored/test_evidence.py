"""What a finding says agrees with the rest of the report, and blames the right party."""
import re
import shutil

import pytest

from fake_node import SECOND, FakeNode, machine, members
from support import ROOT

MPIRUN = ["mpirun", "-n", "2", "./app"]
BLAS = "libopenblas.so.0"


@pytest.fixture
def misplaced(user):
    """Its emulated CPUs lost most of their timer ticks, and hwloc's visits in MPI_Init were slow."""
    shutil.copytree(ROOT / "tests/recordings/misplaced-on-two-sockets", user.directory / "r")
    return user.report("r")


def called_idle(finding):
    found = re.search(r"CPUs? ([-,\d]+) stayed idle", " ".join(finding["evidence"]))
    return members(found[1]) if found else []


@pytest.mark.parametrize("name", ["threads-share-cpus", "ranks-share-cpus"])
def test_cpus_that_other_ranks_work_on_are_not_called_idle(misplaced, name):
    assert called_idle(misplaced.finding(name)) == [1, 3, 5]


def test_a_cpu_that_was_busy_just_while_threads_waited_is_not_called_idle(user):
    fake = FakeNode(user, ["./app"], machine(1, 3), seconds=10)
    process = fake.process(["app"], "0", run=0.5, wait=0.5, span=(0, 2))
    fake.thread(process, "0", run=0.5, wait=0.5, span=(0, 2))
    fake.process(["other"], "1", span=(0, 2))
    assert called_idle(fake.report().finding("threads-share-cpus")) == [2]


@pytest.mark.parametrize("busy, ending", [([], "the rest stay idle"), ([14, 15], "10 of the rest stay idle")])
def test_allocated_cores_that_others_use_are_not_counted_as_idle(user, busy, ending):
    fake = FakeNode(user, MPIRUN, machine(2, 8), variables={"SLURM_JOB_ID": "1", "SLURM_CPUS_ON_NODE": "16"})
    fake.others = dict.fromkeys(busy, 1)
    for rank in range(4):
        fake.rank(rank, 4, str(rank))
    assert fake.report().finding("allocated-cpus-idle")["summary"] == f"The job is bound to 4 of its 16 cores, and {ending}"


@pytest.mark.parametrize("busy, unused", [([], "nodes 1-2"), ([8], "node 1")])
def test_a_numa_node_with_a_busy_cpu_is_not_called_unused(user, busy, unused):
    fake = FakeNode(user, MPIRUN, machine(3, 4))
    fake.others = dict.fromkeys(busy, 1)
    for rank in range(4):
        fake.rank(rank, 4, str(rank))
    assert f"that of {unused} goes unused" in fake.report().finding("spans-numa")["evidence"][0]


def test_the_mpi_library_restores_a_binding_that_the_launcher_chose(misplaced):
    thread = misplaced.rank(2)["threads"][0]
    changes = [(binding["cpus"], binding["by"]["kind"]) for binding in thread["bindings"][1:]]
    assert changes == [("2", "launcher"), ("0", "mpi"), ("3", "mpi"), ("2", "mpi")]
    assert thread["bound_by"]["kind"] == "launcher"


@pytest.mark.parametrize("changes, cpus, expected", [
    ([(0.01, "0"), (0.29, "1")], "1", set()),
    ([(0.01, "0")], "0", {"binding-overridden"}),
], ids=["and-back", "for-good"])
def test_a_rank_that_mpi_init_moves_for_most_of_its_short_life(user, changes, cpus, expected):
    fake = FakeNode(user, MPIRUN, seconds=0.3)
    fake.rank(0, 1, "1", libraries=["libmpi.so.40"])
    for seconds, moved_to in changes:
        fake.insert("bindings", thread=fake.threads[-1]["id"], time_ns=int(seconds * SECOND), cpus=moved_to, origin="mpi-init",
                    library="libpsm2.so.2", program="app")
    report = fake.report()
    assert (report.rank(0)["threads"][0]["cpus"], report.ids()) == (cpus, expected)


def test_a_parent_that_only_starts_its_pool_is_not_one_of_its_workers(user):
    fake = FakeNode(user, ["python3", "pool.py"], machine(1, 2), seconds=1.25)
    parent = fake.process(["python3"], run=0, libraries=[BLAS])
    fake.threads[-1].update(run=0.4, wait=0.6, end=SECOND // 4)
    for _ in range(2):
        worker = fake.process(["python3"], run=0.45, wait=0.55, parent=parent, libraries=[BLAS])
        fake.thread(worker, run=0.45, wait=0.55, library=BLAS)
    finding = fake.report().finding("pools-multiply")
    assert finding["summary"] == "4 BLAS threads of 2 processes (python3) compete for the job's 2 CPUs"
    assert (finding["fix"]["command"], finding["fix"]["env"]) == (["python3", "pool.py"], {"OPENBLAS_NUM_THREADS": "1"})


@pytest.mark.parametrize("children, foreign, expected", [
    (0.7, 0.02, set()), (0.7, 0, set()), (0, 0, {"foreign-load"}), (0.3, 0.4, {"foreign-load"}),
], ids=["children-and-a-daemon", "children", "hidden-processes", "children-and-a-rival"])
def test_children_too_brief_to_be_seen_are_not_foreign_load(user, children, foreign, expected):
    fake = FakeNode(user, ["./spawn"], machine(1, 1))
    fake.process(["spawn"], run=0.3, wait=0.2, reaped_cpu_ns=int((0.3 + children) * fake.end))
    fake.others = {0: 0.7}
    fake.counters.append(("stranger", fake.insert("strangers", pid=666, name="other"), [foreign * SECOND, None]))
    assert fake.report().warnings() == expected


@pytest.mark.parametrize("rival, recorder, lost", [(0.03, 0.04, []), (0.1, 0.04, [0.1]), (0.1, 0, [0.1])])
def test_waiting_for_the_recorder_is_not_charged_to_other_processes(user, rival, recorder, lost):
    fake = FakeNode(user, ["./app"], machine(1, 1))
    fake.process(["app"], run=1 - rival - recorder, wait=rival + recorder)
    fake.others = {0: rival + recorder}
    fake.counters += [("stranger", fake.insert("strangers", pid=666, name="other"), [rival * SECOND, None]),
                      ("job", 0, [None, None, recorder * SECOND])]
    assert [finding["lost_share"] for finding in fake.report().findings("foreign-load")] == pytest.approx(lost, abs=0.005)


def farm(user, works, waits_in="MPI_Recv", to_manager=1.0):
    """Each rank computes for its share in `works`, and waits for the rest. Each but the first sends 100 messages."""
    fake = FakeNode(user, MPIRUN)
    for rank, work in enumerate(works):
        fake.rank(rank, len(works), str(rank))
        thread = fake.threads[-1]["id"]
        count = 100 if rank else int(100 * (len(works) - 1) * to_manager)
        fake.insert("callers", thread=thread)
        for name, share in [(waits_in, 1 - work), ("MPI_Send", 0)]:
            fake.insert("calls", thread=thread, name=name, kind="message", count=count, timed=count, total_ns=int(share * fake.end), max_ns=SECOND // 100)
    return fake.report()


@pytest.mark.parametrize("works, pattern, expected", [
    ([0.01, 0.99, 0.98], {}, []),
    ([0.01, 0.99, 0.3, 0.3], {}, [("critical", [1])]),
    ([0.99, 0.05, 0.05], {}, [("critical", [0])]),
    ([0.01, 0.99, 0.98], {"to_manager": 0.5}, [("warning", [1])]),
    ([0.01, 0.99, 0.98], {"waits_in": "MPI_Allreduce"}, [("warning", [1])]),
], ids=["healthy", "one-long-task", "a-slow-manager", "a-ring", "collectives"])
def test_only_a_farms_manager_may_wait_all_the_time(user, works, pattern, expected):
    findings = farm(user, works, **pattern).findings("mpi-imbalance")
    assert [(finding["severity"], finding["ranks"]) for finding in findings] == expected
