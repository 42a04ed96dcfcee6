"""The audit and tune on the kernel's real cpufreq, cpuidle, interrupt and network drivers, in an emulator."""
import json

import pytest

from support import AS_NOBODY

GUEST_OPTIONS = ["--power", "--append", "nohz_full=6,7"]

CPUS = "/sys/devices/system/cpu"
SETTINGS = f"""{CPUS}/cpufreq/policy*/scaling_{{governor,min_freq,max_freq}} {CPUS}/cpu*/cpuidle/state*/disable /proc/irq/*/smp_affinity_list
    /proc/irq/default_smp_affinity /proc/sys/vm/{{dirty_*ratio,dirty_*bytes,stat_interval}} /proc/sys/net/core/busy_* /sys/kernel/mm/ksm/run
    /sys/kernel/mm/transparent_hugepage/enabled /sys/devices/virtual/workqueue/cpumask /sys/class/net/eth0/mtu {CPUS}/smt/control"""
DETUNE = f"""echo powersave | tee {CPUS}/cpufreq/policy*/scaling_governor; echo 1800000 >{CPUS}/cpufreq/policy3/scaling_max_freq
    echo 1 >/sys/kernel/mm/ksm/run; echo 50000000 >/proc/sys/vm/dirty_bytes; echo ff >/sys/devices/virtual/workqueue/cpumask
    echo 1 >{CPUS}/cpu2/cpuidle/state3/disable; ip link set eth0 up
    for irq in $(ls /sys/class/net/eth0/device/msi_irqs); do echo 6-7 >/proc/irq/$irq/smp_affinity_list; done"""
MENDED = {"cpu.governor", "cpu.freq_min", "cpu.freq_max", "cpu.cstates", "mem.ksm", "mem.dirty", "os.irq", "os.workqueue", "os.timers", "net.busy_poll"}
APPLY = ["jobvet", "tune", "--profile", "latency", "--apply"]


def shell(guest, script):
    result = guest.run("bash", "-ec", script)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def values(guest):
    return dict(line.split(":", 1) for line in shell(guest, "grep -H . " + " ".join(SETTINGS.split())).splitlines())


def audit(guest, *options, before=()):
    result = guest.run(*before, "jobvet", "audit", "--json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["checks"]


def warned(checks):
    return {check["id"] for check in checks if check["result"] == "warn"}


@pytest.fixture(scope="module")
def before(guest):
    shell(guest, DETUNE)
    return values(guest)


def test_apply_mends_the_real_settings_and_revert_restores_every_one(guest, before):
    assert warned(audit(guest, "--profile", "latency", before=AS_NOBODY)) >= MENDED
    refused = guest.run(*AS_NOBODY, *APPLY)
    assert refused.returncode == 2 and "needs root" in refused.stderr and values(guest) == before

    shell(guest, " ".join(APPLY))
    tuned = values(guest)
    assert [tuned[f"{CPUS}/cpufreq/policy3/scaling_{name}"] for name in ["governor", "min_freq", "max_freq"]] == ["performance", "2300000", "2300000"]
    assert [tuned[f"{CPUS}/cpu5/cpuidle/state{state}/disable"] for state in range(4)] == ["0", "0", "1", "1"]
    assert (tuned["/proc/sys/net/core/busy_poll"], tuned["/proc/irq/default_smp_affinity"]) == ("50", "3f")
    assert {tuned[path] for path in before if before[path] == "6-7"} == {"0-5"}
    assert not warned(audit(guest, "--profile", "latency")) & MENDED

    # A second apply changes more, and finds one value changed behind its back.
    shell(guest, f"echo 7 >/proc/sys/net/core/busy_poll; {' '.join(APPLY)} net.busy_poll mem.dirty mem.thp")
    assert [values(guest)[f"/proc/sys/vm/dirty_{form}"] for form in ["ratio", "bytes"]] == ["10", "0"]
    assert "Nothing to revert" in shell(guest, "jobvet tune --revert >/dev/null; jobvet tune --revert")
    assert values(guest) == before


def test_revert_after_an_apply_that_was_killed_half_way(guest, before):
    last = f"{CPUS}/cpufreq/policy4/scaling_min_freq"
    guest.run("strace", "-o", "/dev/null", "-P", last, "-e", "trace=write", "-e", "inject=write:signal=KILL", *APPLY)
    halfway = values(guest)
    assert halfway[f"{CPUS}/cpufreq/policy7/scaling_governor"] == "performance" and halfway["/sys/kernel/mm/ksm/run"] == "1"
    shell(guest, "jobvet tune --revert")
    assert values(guest) == before


def test_the_real_card_and_roce_with_and_without_root(guest, before):
    shell(guest, "modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0; ethtool -s eth0 speed 100 duplex full autoneg off; ethtool -C eth0 rx-usecs 20;"
                 "until grep -qs ACTIVE /sys/class/infiniband/rxe0/ports/1/state && grep -qsx 100 /sys/class/net/eth0/speed; do sleep 0.1; done")
    limited = ["bash", "-c", 'ulimit -Sl 64; exec "$@"', "-", *AS_NOBODY]
    checks = audit(guest, "--profile", "latency", "--capture", "capture", before=limited)
    found = {(check["id"], check["result"], check["found"]) for check in checks}
    assert found >= {("pci.width", "ok", "x1"), ("pci.speed", "ok", "2.5 GT/s"), ("pci.mps", "unknown", None), ("net.link", "warn", "100 Mb/s, forced"),
                     ("net.mtu", "warn", "1500, which gives an RDMA MTU of 1024"), ("net.coalesce", "warn", "20 µs"), ("mem.memlock", "warn", "64.0 KiB"),
                     ("os.nohz_full", "ok", "CPUs 6-7")}
    assert audit(guest.at_home(), "--profile", "latency", "--sysroot", "capture") == checks
    shell(guest, "ip link set eth0 mtu 4200")
    assert [check["found"] for check in audit(guest, "pci.mps", "pci.mrrs", "net.mtu")] == ["128 B", "128 B", "4200, which gives an RDMA MTU of 4096"]


def test_srun_audits_each_node_once_into_one_recording(slurm):
    result = slurm.run("srun", "-N", "2", "-n", "4", "--overcommit", "jobvet", "audit", "--profile", "latency", "-o", "nodes")
    assert result.returncode == 0 and result.stderr.count("recorded") == 1, result.stderr
    report = slurm.report("nodes")
    assert len(list(slurm.directory.glob("nodes*/*.db"))) == 2 and report["job"]["complete"]
    assert [(node["host"], node["audit"]["profile"]) for node in report["nodes"]] == [("n1", "latency"), ("n2", "latency")]
