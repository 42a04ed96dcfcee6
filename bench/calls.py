"""What timing an MPI call costs, and how often a delay is attributed rightly: calls.py BUILD [cost] [attribution]"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CAUSES = ["preempted", "page-fault", "blocked", "signal", "compute"]
INJECTIONS = 100
REPEATS = 7
TRACEFS = "mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def output(command: list[str], directory: str) -> str:
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout


def costs(command: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        lines = [line.split() for line in output(command, directory).splitlines() if line.startswith("cost ")]
    return {name: float(ns) for _, name, ns in lines}


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def bench_cost() -> None:
    print(f"Added cost per call: median (range) of {REPEATS} runs, the tools taking turns\n")
    print("| MPI | Call | Added ns | Against two timestamp reads | Against EZTrace |\n|---|---|---|---|---|")
    for mpi in ["openmpi", "mpich"]:
        launch = [f"mpirun.{mpi}", "-n", "1"]
        runs = [(costs(["jobvet", "run", "-q", "--", *launch, f"call-cost-{mpi}"]), costs([*launch, "eztrace", "-t", mpi, f"call-cost-{mpi}"]))
                for _ in range(REPEATS)]
        for call in ["barrier", "allreduce", "poll"]:
            versus = spread([ours[call] / theirs[call] for ours, theirs in runs]) if call != "poll" else "-"
            print(f"| {mpi} | {call} | {spread([ours[call] for ours, _ in runs])} | "
                  f"{spread([ours[call] / ours['timestamps'] for ours, _ in runs])} | {versus} |")
    print("\nTargets: a call at most 2 and 0.2; a poll at most 0.25.\n")


def verdicts(around: list[str], options: list[str], tier: str, cause: str, microseconds: int) -> list[Any]:
    """For each injected delay, the root of rank 0's spike in that round, or None."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        job = ["mpirun.openmpi", "-n", "2", "delays-openmpi", "allreduce", cause, str(microseconds), str(INJECTIONS)]
        rounds = output([*around, "jobvet", "run", "-q", "-o", "r", *options, "--", *job], directory).split()
        report = json.loads(output(["jobvet", "report", "r", "--json"], directory))
    if report["latency"]["tier"] != tier:
        return []
    spikes = {spike["call"]: spike for spike in report["spikes"] if (spike["rank"], spike["name"]) == (0, "MPI_Allreduce")}
    return [spikes.get(int(number)) for number in rounds]


def bench_attribution() -> None:
    is_root = os.geteuid() == 0
    ordinary: list[str] = [*NOBODY, "env", "HOME=/nonexistent"] if is_root else []
    tiers: list[tuple[str, list[str], list[str]]] = [("counters", ordinary, ["--no-perf"]), ("switches", ordinary, [])]
    if is_root:
        tiers.append(("tracepoints", ["unshare", "--mount", "sh", "-ec", f'{TRACEFS}; exec "$@"', "-"], []))
    print(f"Root rank and cause both right, of {INJECTIONS} delays per cause\n")
    print(f"| Delay | Tier | {' | '.join(CAUSES)} | All | Confidently wrong |\n|" + "---|" * (len(CAUSES) + 4))
    for microseconds in [1000, 200]:
        for tier, around, options in tiers:
            scores, wrong = [], 0
            for cause in CAUSES:
                spikes = verdicts(around, options, tier, cause, microseconds)
                misses = [spike for spike in spikes if not spike or (spike["root"]["rank"], spike["root"]["cause"]) != (1, cause)]
                # Wrong, although its largest part is called measured, and no larger delay hid ours.
                wrong += sum(spike["parts"][0]["evidence"] == "measured" and spike["duration_ns"] < 1500 * microseconds for spike in misses if spike)
                scores += [len(spikes) - len(misses)] if spikes else []
            result = f"{' | '.join(map(str, scores))} | {sum(scores) / len(CAUSES) / INJECTIONS:.1%} | {wrong}" if scores else "not available here"
            print(f"| {microseconds} µs | {tier} | {result} |", flush=True)
    print("\nTargets: 95 % at 1 ms, 85 % at 200 µs.\n")


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as tree:
        # A copy that an unprivileged user can reach, wherever the checkout is.
        subprocess.run(["cp", build / "jobvet", build / "libjobvet-probe.so", *(build / "programs").iterdir(), tree], check=True)
        subprocess.run(["chmod", "-R", "a+rX", tree], check=True)
        os.environ.update(PATH=f"{tree}:{os.environ['PATH']}", OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        for name, bench in [("cost", bench_cost), ("attribution", bench_attribution)]:
            if name in sys.argv[2:] or len(sys.argv) == 2:
                bench()


if __name__ == "__main__":
    main()
