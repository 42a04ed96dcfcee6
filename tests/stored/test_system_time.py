"""Who is charged the system time that perf may not sample, on synthetic recordings: a real job's few samples at the edges of calls are luck."""
import json

import pytest

from fake_node import SECOND, FakeNode, machine

RUNNING, SYSTEM_CALL = 0, 1
PERIOD = SECOND // 200
SECONDS = 4


class HalfInKernel(FakeNode):
    """Two threads that run for a share of the time, half of it in the kernel. Each has so many samples at the edge of a call."""

    def __init__(self, user, run, call, edges, faults=0):
        super().__init__(user, ["./app"], machine(1, 2), seconds=SECONDS, stacks_source="perf", stacks_omit_kernel=1)
        self.faults = faults
        process = self.process(["./app"], run=run)
        self.thread(process, run=run, library="app")
        work = self.stack("/opt/app", "work")
        edge = self.stack("/usr/lib/libc.so.6", call, caller=work)
        count = int(SECONDS * SECOND * run / 2 / PERIOD)
        for thread in self.threads[-2:]:
            for number in range(count):
                self.insert("stack_samples", thread=thread["id"], time_ns=(number + 1) * self.end // count, ns=PERIOD, flags=0,
                            stack=edge if number < edges else work, activity=SYSTEM_CALL if number < edges else RUNNING)

    def stack(self, path, function, caller=None):
        frame = self.insert("frames", object=self.insert("names", text=path), function=self.insert("names", text=function))
        return self.insert("stacks", caller=caller, frame=frame)

    def sample(self, time):
        threads = [[thread["id"], ran := int(thread["run"] * time), 0, thread["on"], 0, ran // 2, ran // 2] for thread in self.threads[-2:]]
        process = [self.threads[-1]["process"], 2 * ran, 0, 1 << 20, 0, ran, ran, 0, None, None, self.faults * time // self.end]
        for kind, rows in [("thread", threads), ("process", [process])]:
            self.insert("samples", time_ns=time, kind=kind, data=json.dumps(rows))


@pytest.mark.parametrize("edges", [2, 5, 30])
def test_a_mutex_gets_the_system_time_and_the_brief_sleeps_however_few_its_samples(user, edges):
    report = HalfInKernel(user, 0.75, "__lll_lock_wait", edges).report()
    in_kernel, asleep = 0.75 / 2, 0.25
    assert 0.75 < report.finding("lock-contention")["lost_share"] / (in_kernel + asleep) < 1.05
    assert "high-system-time" not in report.ids()


@pytest.mark.parametrize("run, edges, faults, finding", [
    (1, 4, 0, "high-system-time"), (1, 30, 0, "high-system-time"), (0.75, 5, 1500000, "allocator-churn"), (0.75, 0, 0, "high-system-time")],
    ids=["never-asleep", "often-contended-but-never-asleep", "page-faults", "never-contended"])
def test_a_mutex_does_not_get_system_time_that_may_have_another_cause(user, run, edges, faults, finding):
    ids = HalfInKernel(user, run, "__lll_lock_wait", edges, faults).report().ids()
    assert "lock-contention" not in ids and finding in ids


def test_quick_futex_calls_leave_the_rest_of_the_system_time_to_the_kernel(user):
    shares = {hotspot["function"]: hotspot["self_share"] for hotspot in HalfInKernel(user, 1, "__lll_lock_wait", 30).report()["hotspots"]}
    edges = 30 * PERIOD / (SECONDS * SECOND)
    assert (shares["__lll_lock_wait"], shares["[kernel]"]) == pytest.approx((4 * edges, 0.5 - 3 * edges), abs=0.01)


def test_threads_that_wake_each_other_are_not_told_to_call_the_c_library_less(user):
    finding = HalfInKernel(user, 1, "sem_post", 30).report().finding("high-system-time")
    assert finding["fix"]["text"].startswith("Its threads wake each other often.")


@pytest.mark.parametrize("close_ns, is_named", [(650, True), (100, False)])
def test_closes_are_named_by_what_they_cost_on_that_node(user, close_ns, is_named):
    fake = HalfInKernel(user, 1, "close", 0)
    fake.insert("facts", name="vain_close_ns", value=close_ns)
    gauge = fake.insert("gauges", name="vain_closes", source="the probe", flags=0, start_ns=0, end_ns=fake.end)
    for time, closes in [(0, 0), (fake.end, 5000000)]:
        fake.insert("samples", time_ns=time, kind="gauge", data=json.dumps([[gauge, closes]]))
    evidence = fake.report().finding("high-system-time")["evidence"]
    assert ("close 5,000,000 times" in evidence[0]) == is_named
