"""What hardware counters cost the recorder: counters.py BUILD [--quick]

Without a PMU, the kernel's task clock stands in for cycles and instructions. That takes the same system calls and
interrupts, but leaves out programming the counters and multiplexing."""
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

QUICK = "--quick" in sys.argv
REPEATS = 2 if QUICK else 7
THREADS = 64
DEVICES = "sys/bus/event_source/devices"


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def stand_in() -> dict[str, str]:
    files = {"type": "1", "format/event": "config:0-7", "events/cycles": "event=1", "events/instructions": "event=1"}
    for name, content in files.items():
        path = Path("root", DEVICES, "cpu", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return {"JOBVET_SYSROOT": str(Path("root").resolve())}


def recorder_seconds(options: list[str], env: dict[str, str], expect_counts: bool) -> float:
    with tempfile.TemporaryDirectory(dir=".") as directory:
        command = ["jobvet", "run", "-q", "-o", f"{directory}/r", "--interval", "0.1", *options, "--", "crowd", str(THREADS), "busy"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **env}) as job:
            assert job.stdout
            job.stdout.readline()
            time.sleep(1.2)
        metrics = json.loads(subprocess.check_output(["jobvet", "report", f"{directory}/r", "--json"]))["metrics"]
    if (metrics["ipc"]["value"] is not None) != expect_counts:
        sys.exit(f"IPC is not as this measure needs it: {metrics['ipc']}")
    return float(metrics["jobvet_cpu_seconds"]["value"])


def compare(title: str, env: dict[str, str], counts: bool) -> None:
    ratios = [recorder_seconds([], env, counts) / recorder_seconds(["--no-perf"], env, False) for _ in range(REPEATS)]
    print(f"| {title} | {spread(ratios)} |", flush=True)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{build}:{build}/programs:{os.environ['PATH']}"
    print(f"The recorder's CPU time against --no-perf, {THREADS} busy threads: median (range) of {REPEATS} pairs\n\n| Counters | Ratio |\n|---|---|")
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        if Path("/", DEVICES, "cpu").exists() or any(Path("/", DEVICES).glob("*/cpus")):
            compare("This machine's", {}, True)
        else:
            compare("None on this machine", {}, False)
            compare("One group for each thread, on the task clock", stand_in(), True)
    print()


if __name__ == "__main__":
    main()
