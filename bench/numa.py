"""jobvet numa against the best of likwid-bench's load kernels: numa.py BUILD [MEGABYTES [REPEATS]]"""
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

TARGET = 0.95
SECONDS = 0.5
KERNELS = {"load": "", "load_sse": "sse2", "load_mem": "sse4_1", "load_avx": "avx", "load_avx512": "avx512f"}


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ours(jobvet: str, size: int, *options: str) -> Any:
    """The first node's reads of its own memory, and the CPUs that made them."""
    matrix = json.loads(output(jobvet, "numa", "--json", "--size", str(size), "--duration", str(SECONDS), *options))
    cell = next(cell for cell in matrix["cells"] if cell["cpu_node"] == cell["memory_node"])
    return {**cell, "vectors": matrix["vectors"], "cpus": next(node["cpus"] for node in matrix["nodes"] if node["node"] == cell["cpu_node"])}


def theirs(kernel: str, size: int, cell: Any) -> float:
    """With the same CPUs, and about as long a run."""
    passes = max(2, round(SECONDS * cell["bytes_per_second"] / size))
    text = output("taskset", "-c", cell["cpus"], "likwid-bench", "-t", kernel, "-i", str(passes), "-W", f"N:{size // 1000}kB:{cell['threads']}")
    match = re.search(r"^MByte/s:\s+([0-9.]+)", text, re.MULTILINE)
    if not match:
        sys.exit(f"likwid-bench gave no bandwidth:\n{text}")
    return float(match[1]) * 1e6


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def main() -> None:
    jobvet = str(Path(sys.argv[1]).resolve() / "jobvet")
    size = int(sys.argv[2] if len(sys.argv) > 2 else 512) * 10**6
    repeats = int(sys.argv[3]) if len(sys.argv) > 3 else 3
    flags = Path("/proc/cpuinfo").read_text().split()
    kernels = [kernel for kernel, flag in KERNELS.items() if not flag or flag in flags]
    print(f"Read bandwidth over {size // 10**6} MB: median (range) of {repeats} runs, the tools taking turns\n")
    print("| Threads | jobvet numa, GB/s | likwid-bench's best, GB/s | Ratio | Target |\n|---|---|---|---|---|")
    choices: list[list[str]] = [["--threads", "1"], []]
    for options in choices:
        cell = ours(jobvet, size, *options)
        best = max(kernels, key=lambda kernel: theirs(kernel, size, cell))
        runs = [(ours(jobvet, size, *options)["bytes_per_second"], theirs(best, size, cell)) for _ in range(repeats)]
        ratios = [a / b for a, b in runs]
        print(f"| {cell['threads']} | {spread([a / 1e9 for a, _ in runs])}, {cell['vectors']} | {spread([b / 1e9 for _, b in runs])}, {best} | "
              f"{spread(ratios)} | {TARGET}: {'met' if statistics.median(ratios) >= TARGET else 'missed'} |", flush=True)


if __name__ == "__main__":
    main()
