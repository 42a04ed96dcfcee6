"""Hangs, periods, and roots on other nodes."""
import json

import pytest

from fake_node import SECOND, FakeNode

MILLISECOND = 10**6
IN_CALL, OVERDUE = 1, 2
AWAITED, ARRIVAL = 0, 1


def timed_rank(fake, rank, size, **call):
    process = fake.rank(rank, size, str(rank), world_rank=rank, world_size=size)
    fake.insert("moments", process=process, time_ns=0, name="mpi-init", cpus=str(rank))
    thread = fake.threads[-1]["id"]
    fake.insert("callers", thread=thread, seen_ns=fake.end, tier="counters", **call)
    return thread


def outlier(fake, thread, place, start, length, steps=(), name="MPI_Allreduce", **evidence):
    fake.insert("outliers", thread=thread, place=place, name=name, number=7, start_ns=start, duration_ns=length + 1000, usual_ns=1000,
                excess_ns=length, flags=OVERDUE | (place == "call"), steps=json.dumps(steps), **evidence)


def preempted(length, task=None):
    return {"off_cpu_ns": length, "run_queue_ns": length, "preemptions": 1, "sleeps": 0, "task": task}


class Counted(FakeNode):
    """Rank 1's counters rise at other rates from 2 s to 3 s."""

    def count(self, thread, slow):
        usual = {"cycles": 3e9, "instructions": 6e9, "l2_misses": 1e6, "reference_ns": SECOND, "cycles_enabled_ns": SECOND, "caches_enabled_ns": SECOND}
        self.rates = [(rate, slow.get(name, rate)) for name, rate in usual.items()]
        for name in usual:
            self.insert("gauges", name=name, source="perf", process=self.threads[-1]["process"], thread=thread, flags=0, start_ns=0)

    def sample(self, time):
        super().sample(time)
        within = min(max(0, time - 2 * SECOND), SECOND)
        rows = [[number, int((usual * (time - within) + slow * within) / SECOND), 0] for number, (usual, slow) in enumerate(self.rates, 1)]
        self.insert("samples", time_ns=time, kind="gauge", data=json.dumps(rows))


@pytest.mark.parametrize("slow, length, phrase", [
    ({}, SECOND, " more instructions than usual"), ({"cycles": 1.5e9, "instructions": 3e9}, SECOND, " at a lower clock"),
    ({"instructions": 3e9, "l2_misses": 5e7}, SECOND, " with more cache misses"),
    ({"instructions": 3e9, "l2_misses": 5e5}, SECOND, " fewer instructions in each cycle"),
    ({"cycles": 1.5e9, "instructions": 3e9}, 10 * MILLISECOND, ""),
], ids=["instructions", "clock", "misses", "stalls", "too-brief-to-tell"])
def test_counters_say_why_a_long_stretch_of_work_took_twice_its_time(user, slow, length, phrase):
    fake = Counted(user, ["./app"], seconds=10)
    thread = timed_rank(fake, 0, 1)
    fake.count(thread, slow)
    fake.insert("outliers", thread=thread, place="region", name="step", number=7, start_ns=2 * SECOND, duration_ns=length, usual_ns=length // 2,
                excess_ns=length // 2, flags=OVERDUE, steps="[]", off_cpu_ns=0, sleeps=0, preemptions=0)
    spike, = fake.report()["spikes"]
    assert spike["summary"].endswith(f"where it was computing{phrase}")


BARRIER = {"call": "MPI_Barrier", "kind": "collective", "since_ns": 5 * SECOND}
RECEIVE = {"call": "MPI_Recv", "kind": "message", "since_ns": 5 * SECOND, "peer": 0, "tag": 42, "sending": 0}


@pytest.mark.parametrize("second, stuck", [
    (RECEIVE, True), ({}, False), ({**RECEIVE, "since_ns": 20 * SECOND}, False), ({**BARRIER, "call": "MPI_File_write", "kind": "file"}, False),
], ids=["deadlock", "serial-phase", "recent", "writing"])
def test_a_job_is_stuck_only_if_no_rank_can_release_the_others(user, second, stuck):
    fake = FakeNode(user, ["mpirun", "./app"], seconds=45)
    timed_rank(fake, 0, 2, **BARRIER)
    timed_rank(fake, 1, 2, **second)
    summaries = [finding["summary"] for finding in fake.report().findings("no-progress")]
    assert summaries == ["Rank 0 has been in MPI_Barrier for 40.0 s; rank 1 is in MPI_Recv from rank 0 (tag 42)"] * stuck


@pytest.mark.parametrize("number, root", [(7, 1), (6, 0)], ids=["same-step", "another-step"])
def test_a_root_on_another_node_is_found_by_numbers_whatever_its_clock_says(user, number, root):
    first = FakeNode(user, ["mpirun", "./app"])
    outlier(first, timed_rank(first, 0, 2), "call", SECOND, 2 * MILLISECOND, [[AWAITED, 99, 7, 0, None, 1]])
    first.report()
    second = FakeNode(user, ["./app"], host="n2", form="joined", monotonic_start_ns=9999 * SECOND)
    outlier(second, timed_rank(second, 1, 2), "gap", 3 * SECOND, 2 * MILLISECOND, [[ARRIVAL, 99, number, 0, None, 1]],
            **preempted(2 * MILLISECOND, "slurmstepd"))
    spike, = second.report()["spikes"]
    assert spike["root"]["rank"] == root
    if root:
        assert spike["summary"] == "rank 0 waited 2.00 ms in MPI_Allreduce for rank 1, which was preempted by slurmstepd"
        assert spike["parts"] == [{"cause": "preempted", "ns": 2 * MILLISECOND, "evidence": "measured"}]
    else:
        assert [part["cause"] for part in spike["parts"]] == ["unexplained"]


@pytest.mark.parametrize("sleep_ms, name, lockstep, root", [
    (99, "MPI_Allreduce", 1, (1, "blocked")), (99, "MPI_Recv", 0, (1, "blocked")), (20, "MPI_Allreduce", 1, (0, "preempted")),
    (200, "MPI_Allreduce", 1, (0, "preempted")), (99, "MPI_Bcast", 0, (0, "preempted")),
], ids=["late", "late-sender", "slightly-late", "not-waited-for", "need-not-wait"])
def test_losing_the_cpu_while_waiting_for_a_late_rank_is_not_the_cause(user, sleep_ms, name, lockstep, root):
    fake = FakeNode(user, ["mpirun", "./app"])
    outlier(fake, timed_rank(fake, 0, 2), "call", SECOND, 100 * MILLISECOND, [[AWAITED, 99, 7, 0, None, lockstep]], name, **preempted(75 * MILLISECOND))
    outlier(fake, timed_rank(fake, 1, 2), "gap", SECOND, sleep_ms * MILLISECOND, [[ARRIVAL, 99, 7, 0, None, lockstep]],
            off_cpu_ns=sleep_ms * MILLISECOND, run_queue_ns=0, preemptions=0, sleeps=1)
    spike, = fake.report()["spikes"]
    assert (spike["root"]["rank"], spike["root"]["cause"]) == root
    assert sum(part["ns"] for part in spike["parts"]) == pytest.approx(100 * MILLISECOND, abs=10)


@pytest.mark.parametrize("threaded", [0, 1])
def test_numbers_link_no_nodes_if_either_rank_calls_mpi_from_two_threads(user, threaded):
    for rank, (place, role) in enumerate([("call", AWAITED), ("gap", ARRIVAL)]):
        fake = FakeNode(user, ["./app"], host="n2", form="joined") if rank else FakeNode(user, ["mpirun", "./app"])
        thread = timed_rank(fake, rank, 2)
        outlier(fake, thread, place, SECOND, 2 * MILLISECOND, [[role, 99, 7, 0, None, 1]], **(preempted(2 * MILLISECOND) if rank else {}))
        if rank == threaded:
            fake.thread(fake.threads[-1]["process"], "2")
            for caller in thread, fake.threads[-1]["id"]:
                fake.insert("calls", thread=caller, name="MPI_Allreduce", kind="collective", count=9, timed=9, total_ns=9000, max_ns=1000)
        report = fake.report()
    spike, = report["spikes"]
    assert spike["root"]["rank"] == 0 and [part["cause"] for part in spike["parts"]] == ["unexplained"]


@pytest.mark.parametrize("length, severity", [(4 * MILLISECOND, "info"), (6 * MILLISECOND, "warning"), (45 * MILLISECOND, "critical")])
@pytest.mark.parametrize("periodic", [True, False])
def test_noise_is_judged_by_its_share_and_its_period_is_found(user, length, severity, periodic):
    fake = FakeNode(user, ["mpirun", "./app"])
    thread = timed_rank(fake, 0, 1)
    for index in range(40):
        start = index * SECOND // 10 if periodic else index * SECOND // 10 + index**3 * 7919 % 97 * MILLISECOND
        if index % 5:  # Not all are kept.
            outlier(fake, thread, "gap", start, length, **preempted(length, "cron"))
    fake.insert("delays", thread=thread, cause="preempted", task="cron", count=40, total_ns=40 * length, max_ns=length)
    finding = fake.report().finding("latency-noise")
    assert (finding["severity"], finding["task"]) == (severity, "cron")
    assert finding["period_seconds"] == (pytest.approx(0.1) if periodic else None)


@pytest.mark.parametrize("periodic, period", [("cron", pytest.approx(0.1)), ("sshd", None)])
def test_the_period_is_that_of_the_task_that_is_named(user, periodic, period):
    fake = FakeNode(user, ["mpirun", "./app"])
    thread = timed_rank(fake, 0, 1)
    for task, length in [("cron", 4 * MILLISECOND), ("sshd", 2 * MILLISECOND)]:
        for index in range(40):
            start = index * SECOND // 10 + (task != periodic) * (index**3 * 7919 % 89 + 5) * MILLISECOND
            outlier(fake, thread, "gap", start, length, **preempted(length, task))
        fake.insert("delays", thread=thread, cause="preempted", task=task, count=40, total_ns=40 * length, max_ns=length)
    finding = fake.report().finding("latency-noise")
    assert (finding["task"], finding["period_seconds"]) == ("cron", period)
