"""The audit of public captures of real machines."""
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from sysroots import audit

# Large parts of the captures that the audit does not read.
UNREAD = ["cache", "acpi_cppc", "memory[0-9]*", "block", "hugepages", "hotplug", "queues", "above", "below", "desc", "residency", "time", "usage", "rejected"]

INTEL_THROUGHPUT = {"cpu.governor", "cpu.epb", "cpu.epp", "cpu.ee_turbo"}
INTEL_LATENCY = INTEL_THROUGHPUT | {"cpu.freq_min", "cpu.cstates", "cpu.c1e", "cpu.uncore"}
SERVERS = {
    "clx2s0": ("0-95", INTEL_THROUGHPUT, INTEL_LATENCY, {
        "cpu.driver": ("info", "intel_pstate"), "cpu.cstates": ("warn", "C1E (10 µs), C6 (92 µs)"), "cpu.epb": ("warn", "7"), "cpu.pkg_cstate": ("ok", "PC0")}),
    "icx2s0": ("0-143", INTEL_THROUGHPUT, INTEL_LATENCY | {"cpu.pkg_cstate"}, {
        "cpu.driver": ("ok", "intel_pstate"), "cpu.cstates": ("warn", "C1E (4 µs), C6 (170 µs)"), "cpu.epb": ("warn", "6"), "cpu.hwp": ("info", "on")}),
    "spr1": ("0-319", INTEL_THROUGHPUT, INTEL_LATENCY | {"cpu.pkg_cstate"}, {
        "cpu.driver": ("ok", "intel_pstate"), "cpu.power_limit": ("ok", "330 W"), "cpu.freq_max": ("ok", "3800 MHz"), "cpu.smt": ("info", "on")}),
    "milan0": ("0-127", {"cpu.governor"}, {"cpu.governor", "cpu.freq_min", "cpu.cstates"}, {
        "cpu.governor": ("warn", "schedutil"), "cpu.freq_max": ("ok", "2800 MHz"), "cpu.turbo": ("info", "on"), "cpu.cstates": ("warn", "C2 (30 µs)")}),
    "turin0": ("0-255", set(), {"cpu.freq_min", "cpu.cstates"}, {
        "cpu.driver": ("ok", "amd-pstate-epp"), "cpu.governor": ("ok", "performance"), "cpu.epp": ("ok", "performance"), "cpu.epb": ("na", None)}),
}


def unpack(archive, directory):
    directory.mkdir()
    subprocess.run(["tar", "xf", archive, "--no-same-owner", "-C", directory, *(f"--exclude={name}" for name in UNREAD)], check=True)
    subprocess.run(["chmod", "-R", "a+rX", directory], check=True)
    return sorted({path.parent for pattern in ["sys", "*/sys", "*/*/sys"] for path in directory.glob(pattern) if path.parent.name != "proc"})


@pytest.mark.parametrize("name", SERVERS)
def test_verdicts_on_a_real_server(user, test_data, name):
    cpus, of_throughput, of_latency, verdicts = SERVERS[name]
    root, = unpack(test_data / "pepc" / f"{name}.tar.xz", user.directory / name)
    throughput, latency = (audit(user, "--sysroot", root, "--profile", profile) for profile in ["throughput", "latency"])
    assert (throughput.having("warn"), latency.having("warn")) == (of_throughput, of_latency)
    assert {check: latency.says(check) for check in verdicts} == verdicts and latency.one("cpu.governor")["subject"] == f"CPUs {cpus}"
    uncaptured = {check["result"] for check in latency["checks"] if check["id"].startswith(("mem.", "pci.", "net."))}
    assert uncaptured <= {"unknown", "na"}
    assert "cpu.epb" in of_latency or not re.search("intel|msr", json.dumps([latency, throughput]), re.I)
    if name == "clx2s0":
        assert audit(user, "--sysroot", root, "--capture", "copy") == audit(user, "--sysroot", "copy")


def test_every_other_capture_is_audited(user, test_data):
    def audit_archive(archive):
        found = {root.name: audit(user, "--sysroot", root, "--profile", "latency") for root in unpack(archive, user.directory / archive.name)}
        shutil.rmtree(user.directory / archive.name)
        assert found, archive
        return found

    archives = [path for folder in ["nri-plugins", "hwloc/linux", "ghw", "procfs"] for path in (test_data / folder).glob("*.tar.*")]
    with ThreadPoolExecutor(2) as pool:
        audits = {name: found for each in pool.map(audit_archive, archives) for name, found in each.items()}
    assert all(len({check["id"] for check in found["checks"]}) == 58 for found in audits.values())
    assert not re.search("intel|msr", json.dumps(audits["128arm-2pa2n8cluster4co"]), re.I)
    assert audits["procfs"].says("net.link", "mlx5_0") == ("warn", "25 Gb/sec (1X EDR)")
    assert audits["32em64t-2n8c+1mic"].says("mem.dimms", "modules") == ("info", "8 of 24 slots filled, 1600 MT/s")
