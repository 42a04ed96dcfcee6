"""jobvet numa on this machine, whatever its nodes are."""
import json
import os
import pathlib
import signal
import subprocess

import pytest

SMALL = ["--size", "4M", "--threads", "1"]


def first_node(user):
    matrix = json.loads(user.run("jobvet", "numa", "--json", "--duration", "0.01", *SMALL).stdout)
    return "{cpu_node}:{memory_node}".format(**matrix["cells"][0])


def test_the_matrix_uses_the_widest_vectors_and_shows_progress(user):
    result = user.run("jobvet", "numa", "--json", "--duration", "0.02", *SMALL)
    matrix = json.loads(result.stdout)
    flags = pathlib.Path("/proc/cpuinfo").read_text().split()
    assert matrix["vectors"] == next(name for flag, name in [("avx512f", "AVX-512"), ("avx", "AVX"), ("sse2", "SSE2"), ("asimd", "NEON")] if flag in flags)
    assert matrix["bytes"] == 4 << 20 and len(result.stderr.splitlines()) == len(matrix["cells"]) > 0
    assert all(cell["threads"] == 1 and cell["bytes_per_second"] > 0 and cell["latency_ns"] > 0 for cell in matrix["cells"])
    text = user.run("jobvet", "numa", "--duration", "0.02", *SMALL).stdout
    assert "Read bandwidth, GB/s" in text and "Idle latency, ns" in text and max(map(len, text.splitlines())) <= 80


def test_it_keeps_to_the_cpus_that_it_inherits(user):
    cpu = str(max(os.sched_getaffinity(0)))
    matrix = json.loads(user.run("taskset", "-c", cpu, "jobvet", "numa", "--json", "--size", "4M", "--duration", "0.01").stdout)
    assert [node["cpus"] for node in matrix["nodes"] if node["cpus"]] == [cpu]


def test_a_held_load_does_not_run_ahead_of_its_rate(user):
    load = json.loads(user.run("jobvet", "numa", "--json", "--load", first_node(user), "--rate", "20MB/s", "--duration", "0.4", *SMALL).stdout)["load"]
    ahead = (load["bytes_per_second"] - 20e6) * load["seconds"]
    assert load["wanted_bytes_per_second"] == 20e6 and ahead < 4e6  # What it may catch up on, and a chunk.


def test_ctrl_c_ends_a_load_with_its_mean(user):
    with user.start("jobvet", "numa", "--load", first_node(user), "--rate", "10M", *SMALL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as load:
        assert f"pid {load.pid} reads" in load.stderr.readline()
        load.send_signal(signal.SIGINT)
        assert "Mean of" in load.communicate(timeout=60)[0] and load.returncode == 0


@pytest.mark.parametrize("arguments, complaint", [
    (["--size", "lots"], "--size takes bytes"), (["--size", "80T"], "--size"), (["--size", "nan"], "--size takes bytes"),
    (["--threads", "0"], "--threads takes"), (["--threads", "99999"], "at most"), (["--load", "1"], "two NUMA nodes"),
    (["--load", "999:0"], "not of '999'"), (["--rate", "1G"], "needs --load"), (["all"], "only options")])
def test_bad_input_is_named(user, arguments, complaint):
    result = user.run("jobvet", "numa", *arguments)
    assert result.returncode == 2 and complaint in result.stderr and not result.stdout
