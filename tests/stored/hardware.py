"""Synthetic servers of two sockets. Their PMU directories are written from the kernel's source, since no capture of
an uncore's is public; tests/programs/replay.c plays scripted readings on them through jobvet's own code."""
import json

import pytest

CORE, POWER, DF, UBOX, SCF = 4, 9, 10, 11, 12
IMC, LINK, CHA = 20, 40, 50  # plus the box's number
CPUS = 8
FOREVER = 1e9

INTEL = {"hsx": 0x3f, "bdx": 0x4f, "skx": 0x55, "icx": 0x6a, "spr": 0x8f, "emr": 0xcf, "gnr": 0xad, "unknown": 0x01, "hybrid": 0x97}
AMD = {"zen2": (0x17, 0x31), "zen3": (0x19, 0x01), "zen4": (0x19, 0x11), "zen5": (0x1a, 0x02)}
PLAIN = {"event": "config:0-7", "umask": "config:8-15"}

CYCLES, INSTRUCTIONS, REFERENCE = 0x3c, 0xc0, 0x300
UPI_OUT, UPI_NON_DATA, UPI_IN, UPI_CLOCK = 0xf02, 0x9702, 0xf03, 0x1


class Server:
    def __init__(self, user, cpu="skx", paranoid=0, seconds=4, channels=2, links=2, **script):
        self.user, self.name = user, user.new_name()
        self.root = user.directory / f"{self.name}.root"
        self.script = {"seconds": seconds, "steps": 8, "cpus": CPUS, "tsc_hertz": 2e9, "threads": [], "events": [], "files": [], **script}
        self.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        for number in range(CPUS):
            self.write(f"sys/devices/system/cpu/cpu{number}/topology/physical_package_id", number * 2 // CPUS)
        if cpu in INTEL:
            self.intel(cpu, channels, links)
        elif cpu in AMD:
            self.amd(cpu, channels)
        elif cpu == "grace":
            self.grace()

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{content}\n")

    def pmu(self, name, number, formats, events=None, **files):
        files = {"type": number, **files, **{f"format/{key}": value for key, value in formats.items()},
                 **{f"events/{key}": value for key, value in (events or {}).items()}}
        for path, content in files.items():
            self.write(f"sys/bus/event_source/devices/{name}/{path}", content)

    def box(self, name, number, formats=PLAIN, events=None):
        self.pmu(name, number, formats, events, cpumask=f"0,{CPUS // 2}")

    def identify(self, vendor, family, model):
        self.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: 9 Test")

    def intel(self, cpu, channels, links):
        self.identify("GenuineIntel", 6, INTEL[cpu])
        named = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "ref-cycles": "event=0x00,umask=0x03"}
        formats = {**PLAIN, "offcore_rsp": "config1:0-63"}
        if cpu == "hybrid":
            self.pmu("cpu_core", CORE, formats, named, cpus="0-3")
            self.pmu("cpu_atom", CORE + 4, formats, named, cpus="4-7")
            return
        self.pmu("cpu", CORE, formats, named)
        old = cpu in ("hsx", "bdx")
        for number in range(channels):
            self.box(f"uncore_imc_{number}", IMC + number)
        self.box("uncore_imc_free_running_0", IMC + 19)
        for number in range(links):
            self.box(f"uncore_{'qpi' if old else 'upi'}_{number}", LINK + number,
                     {**PLAIN, "event": "config:0-7,21"} if old else {**PLAIN, "umask": "config:8-15,32-55"})
        for number in range(2):
            self.box(f"uncore_{'ha' if old else 'cha'}_{number}", CHA + number)
        self.box("uncore_ubox", UBOX)

    def amd(self, cpu, channels):
        self.identify("AuthenticAMD", *AMD[cpu])
        self.pmu("cpu", CORE, {**PLAIN, "event": "config:0-7,32-35"}, {"cpu-cycles": "event=0x76", "instructions": "event=0xc0"})
        if cpu in ("zen2", "zen3"):
            self.box("amd_df", DF, {**PLAIN, "event": "config:0-7,32-35,59-60"})
            return
        self.box("amd_df", DF, {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"})
        for number in range(2 * channels):
            self.pmu(f"amd_umc_{number}", IMC + number, {"event": "config:0-7", "rdwrmask": "config:8-9"}, cpumask=number // channels * CPUS // 2)

    def grace(self):
        self.write("sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000410fd4f0")
        self.pmu("armv8_pmuv3_0", CORE, {"event": "config:0-15"}, {"cpu_cycles": "event=0x0011", "inst_retired": "event=0x0008"}, cpus="0-7")
        for socket in range(2):
            self.pmu(f"nvidia_scf_pmu_{socket}", SCF + socket, {"event": "config:0-31"},
                     {"cmem_rd_data": "event=0x1a5", "cmem_wr_total_bytes": "event=0x1db"}, cpumask=socket * CPUS // 2)

    def rapl(self, **watts):
        """The `power` PMU, with these domains' power on each socket."""
        codes = {"cores": 1, "pkg": 2, "ram": 3, "psys": 5}
        events = {f"energy-{name}": f"event={codes[name]:#04x}" for name in watts}
        self.box("power", POWER, {"event": "config:0-7"}, {**events, **{f"{name}.scale": "2.3283064365386962890625e-10" for name in events}})
        for name, each in watts.items():
            for socket in range(2):
                self.count(POWER, codes[name], each[socket] * 2**32, socket=socket)

    def thread(self, cpu, pid=None, run=1.0, **more):
        tid = 100 + len(self.script["threads"])
        self.script["threads"].append({"pid": pid or tid, "tid": tid, "cpu": cpu, "run": run, "start": 0, **more})
        return tid

    def count(self, unit, config, rate, socket=None, **more):
        """An event's rate while it counts. `share`, on a group's first event, is the share of time in which the group does."""
        self.script["events"].append({"type": unit, "config": config, "rate": rate, **more, **({} if socket is None else {"cpu": socket * CPUS // 2})})

    def rising(self, path, rate, base=1000, modulus=0, span=(0, FOREVER)):
        if "*" not in path:
            self.write(path, base)
        self.script["files"].append([*span, path, base, rate, modulus])

    def saying(self, path, text, span=(0, FOREVER)):
        self.script["files"].append([*span, path, f"{text}\n"])

    def report(self, *options, before=()):
        (self.root / "script.json").write_text(json.dumps(self.script))
        for path in [self.root, *self.root.glob("sys/fs/**/*"), *(self.root / file[2] for file in self.script["files"] if "*" not in file[2])]:
            path.chmod(0o777)
        assert self.user.run("mkdir", self.name).returncode == 0
        result = self.user.run(*before, "replay", self.root / "script.json", self.root, self.name)
        assert result.returncode == 0, result.stderr
        report = self.user.report(self.name, *options)
        report.log = json.loads(result.stdout)
        return report


def about(coverage):
    """Coverage is given to two decimals."""
    return pytest.approx(coverage, abs=0.006)


def metrics_of(report, scope, name):
    """A part's by its name, or a process's or thread's by its id."""
    if scope == "process":
        return next(process["metrics"] for process in report.processes() if process["pid"] == name)
    if scope == "thread":
        return next(thread["metrics"] for process in report.processes() for thread in process["threads"] if thread["tid"] == name)
    return next(part["metrics"] for part in report["nodes"][0]["parts"] if (part["scope"], part["name"]) == (scope, str(name)))


def value(report, scope, name, metric):
    return metrics_of(report, scope, name)[metric]["value"]


def line(report, metric, scope="node"):
    return next(each["values"] for each in report["nodes"][0]["series"]["lines"] if (each["name"], each["scope"]) == (metric, scope))
