"""How the audit's time grows with the CPU count, and what recording the settings costs a job: audit.py BUILD

It uses the captures in JOBVET_TEST_DATA if that is set, and otherwise synthetic machines of the same sizes."""
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 11
CAPTURES = {96: "clx2s0", 320: "spr1"}
PER_CPU = {"cpufreq/scaling_governor": "powersave", "cpufreq/scaling_driver": "intel_pstate", "cpufreq/scaling_min_freq": "800000",
           "cpufreq/scaling_max_freq": "3500000", "cpufreq/cpuinfo_max_freq": "3500000", "cpufreq/energy_performance_preference": "power",
           "power/energy_perf_bias": "6", "power/pm_qos_resume_latency_us": "0",
           **{f"cpuidle/state{state}/{name}": value for state in range(4) for name, value in [("name", f"C{state}"), ("latency", "9"), ("disable", "0")]}}


def make_machine(directory: Path, cpus: int) -> Path:
    if data := os.environ.get("JOBVET_TEST_DATA"):
        subprocess.run(["tar", "xf", f"{data}/pepc/{CAPTURES[cpus]}.tar.xz", "--no-same-owner", "--exclude=cache", "-C", directory], check=True)
        return directory / CAPTURES[cpus]
    for cpu in range(cpus):
        for name, value in PER_CPU.items():
            path = directory / f"{cpus}/sys/devices/system/cpu/cpu{cpu}/{name}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(value + "\n")
    return directory / str(cpus)


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def audit_ms(jobvet: Path, *options: str) -> float:
    start = time.perf_counter()
    subprocess.run([str(jobvet), "audit", "--json", *options], check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1e3


def job_ms(jobvet: Path, machine: Path, directory: Path) -> tuple[float, float]:
    """How long until the job ran, and from then until jobvet had ended. The recorder reads `machine`."""
    start = time.time_ns()
    began = subprocess.run([str(jobvet), "run", "-q", "-o", str(directory / "recording"), "--", "date", "+%s%N"], check=True, capture_output=True,
                           env={**os.environ, "JOBVET_SYSROOT": str(machine)}).stdout
    end = time.time_ns()
    shutil.rmtree(directory / "recording")
    return (int(began) - start) / 1e6, (end - int(began)) / 1e6


def main() -> None:
    jobvet = Path(sys.argv[1]).resolve() / "jobvet"
    roomy = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 1 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if roomy else None) as name:
        directory = Path(name)
        small, large = (make_machine(directory, cpus) for cpus in CAPTURES)
        (directory / "empty").mkdir()
        audits = [(audit_ms(jobvet, "--sysroot", str(small)), audit_ms(jobvet, "--sysroot", str(large)), audit_ms(jobvet)) for _ in range(REPEATS)]
        jobs = [(job_ms(jobvet, directory / "empty", directory), job_ms(jobvet, large, directory)) for _ in range(REPEATS)]
    print(f"Audit of {'captured' if 'JOBVET_TEST_DATA' in os.environ else 'synthetic'} machines: median (range) of {REPEATS} runs, taking turns\n")
    print("| Figure | Measured | Target |\n|---|---|---|")
    for column, label in enumerate(["96 CPUs", "320 CPUs", "this machine"]):
        print(f"| Audit of {label}, ms | {spread([times[column] for times in audits])} | |")
    print(f"| 320 CPUs against 96 | {spread([times[1] / times[0] for times in audits])} | at most {320 / 96:.2f} |")
    print(f"| Time to the job's start, with 320 CPUs' settings against none | {spread([full[0] / bare[0] for bare, full in jobs])} | 1 |")
    print(f"| Added after a job that ends at once, ms | {spread([full[1] - bare[1] for bare, full in jobs])} | |\n")


if __name__ == "__main__":
    main()
