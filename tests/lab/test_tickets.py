"""Each ticket of the diagnosis benchmark gets its answer first, its cured form does not, and a suggested command cures it."""
import importlib
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support import AMBIENT, LAB, ROOT

sys.path.append(str(ROOT / "bench"))
cases = importlib.import_module("cases")
diagnosis = importlib.import_module("diagnosis")

pytestmark = pytest.mark.usefixtures("two_cores")

# Those whose cure is a variable or an option.
WITH_COMMAND = {"numpy-reference-blas", "static-schedule", "small-heap", "large-mallocs", "tcp-on-one-node", "slurm-copies", "slurm-no-launcher",
                "slurm-steps-queue"}


@pytest.fixture(scope="module")
def sources(area):
    shutil.copytree(ROOT / "bench/jobs", area / "jobs", dirs_exist_ok=True)
    subprocess.run(["chmod", "-R", "a+rX", area / "jobs"], check=True)
    return area / "jobs"


def record(user, line, sbatch=None, fails=False):
    name = user.new_name()
    line = f"{'! ' * fails}jobvet run -q -o {name} -- {line}"
    result = user.run("sh", "-c", diagnosis.BATCH.format(options=sbatch, line=shlex.quote(line)) if sbatch else line)
    assert result.returncode == 0, result.stderr
    return user.report(name)


def line_of(fix):
    unset = [word for name, value in fix["env"].items() if value is None for word in ("-u", name)]
    return shlex.join(["env", *unset, *(f"{name}={value}" for name, value in fix["env"].items() if value is not None), *fix["command"]])


def without_ambient(report, case, is_cured=False):
    """Other load on the machine is no part of the ticket. Nor is a note on a cured job's CPUs, which may really differ in speed."""
    def is_own(finding):
        is_asked_for = finding["id"] in case.findings.split() and re.search(case.mentions, json.dumps(finding))
        return finding["id"] not in AMBIENT or (is_asked_for and not (is_cured and finding["severity"] == "info"))

    return {**report, "findings": list(filter(is_own, report["findings"]))}


@pytest.mark.parametrize("case", cases.TICKETS, ids=lambda case: case.name)
def test_a_ticket_is_answered_and_cured(user, sources, request, case):
    user.env.update(SOURCES=str(sources), OMP_NUM_THREADS=None, PREFIX=str(user.prefix))
    assert user.run("sh", "-c", case.prepare).returncode == 0
    if case.sbatch:
        request.getfixturevalue("root")
        user.around = [LAB / "slurm-lab"]
        user.env.update(diagnosis.SLURM_SETTINGS)
    sick_request, cured_request = case.sbatch or (None, None)
    sick = without_ambient(record(user, case.sick, sick_request, case.fails), case)
    cured = without_ambient(record(user, case.cured, cured_request), case, is_cured=True)
    assert diagnosis.grade(case, sick, cured) == "right", json.dumps([sick["findings"], cured["findings"]], indent=1)
    fix = sick["findings"][0]["fix"] if case.findings else {}
    assert ("command" in fix) == (case.name in WITH_COMMAND)
    if "command" in fix or "sbatch" in fix:
        request_line = sick_request and " ".join([sick_request, *fix.get("sbatch", [])])
        fixed = record(user, line_of(fix) if "command" in fix else case.sick, request_line)
        assert case.findings not in fixed.ids() and fixed.warnings() <= AMBIENT, json.dumps([fix, fixed["findings"]], indent=1)


def test_a_mutex_is_charged_the_system_time_of_both_of_its_threads(user, sources):
    case, = (case for case in cases.TICKETS if case.name == "one-mutex")
    user.env.update(SOURCES=str(sources))
    assert user.run("sh", "-c", case.prepare).returncode == 0
    report = record(user, case.sick, None)
    in_kernel = report.metric("cpu_system_seconds") / (2 * report["job"]["wall_seconds"])
    assert report.finding("lock-contention")["lost_share"] > 0.75 * in_kernel
