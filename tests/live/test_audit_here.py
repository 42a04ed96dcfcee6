"""The audit of the machine that runs the tests. Nothing on it is changed."""
import json
import os
import pathlib
import sqlite3

import pytest


def audit(user, *options):
    result = user.run("jobvet", "audit", "--json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("privileged", [False, True])
def test_a_capture_of_this_machine_gives_the_same_result(user, privileged):
    user.become = [] if privileged else user.become
    for profile in ["latency", "throughput"]:
        live = audit(user, "--profile", profile, "--capture", profile)
        assert audit(user, "--profile", profile, "--sysroot", profile) == live
    assert live["host"] == os.uname().nodename and len({check["id"] for check in live["checks"]}) == 58


def settings_of(user, report):
    path, = (user.directory / report.directory).glob("*.db")
    return dict(sqlite3.connect(f"file:{path}?mode=ro", uri=True).execute("SELECT path, value FROM settings WHERE members IS NULL"))


def test_even_the_shortest_run_records_the_settings(user):
    report = user.record("true")
    lasting = [{(check["id"], check["subject"], check["found"]) for check in found["checks"] if not check["transient"]}
               for found in [report["nodes"][0]["audit"], audit(user)]]
    assert lasting[0] == lasting[1] and not report["job"]["audit_only"] and not report.findings("node-setting")
    assert settings_of(user, report)["/proc/sys/vm/dirty_ratio"] == pathlib.Path("/proc/sys/vm/dirty_ratio").read_text().strip()


def test_the_limits_are_a_ranks_own(user):
    """The rank waits until the recording shows its limit, which the recorder does not have."""
    seen = "until grep -qs 'locked memory *32768' recording1/*.db*; do sleep 0.05; done"
    report = user.record("sh", "-c", f'ulimit -Sl 32; PMI_RANK=0 PMI_SIZE=1 timeout 60 sh -c "{seen}"; true')
    assert settings_of(user, report)["/proc/self/limits"].split()[3] == "32768"


def test_an_audit_does_not_join_a_jobs_recording(user):
    job = user.record("true")
    assert f"goes to {job.directory}.2" in user.run("jobvet", "audit", "-o", job.directory).stderr
    report = user.report(f"{job.directory}.2")
    assert report["job"]["audit_only"] and report["nodes"][0]["topology"]["cpus"] == job["nodes"][0]["topology"]["cpus"]


def test_of_a_nodes_ranks_one_audits(user):
    result = user.run("mpirun.mpich", "-n", "3", "jobvet", "audit", "-o", "all")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "jobvet: recorded; see jobvet report all\n")
    assert [path.name for path in user.directory.glob("all*/*.db")] == [f"{os.uname().nodename}.0.db"]
