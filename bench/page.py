"""How the web report grows with the number of nodes: page.py BUILD [NODES]"""
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import nodes

LIMIT_MB = 20


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    jobvet = Path(sys.argv[1]).resolve() / "jobvet"
    most = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    sizes = {}
    with tempfile.TemporaryDirectory() as area:
        page = Path(area, "page.html")
        for count in most, most // 20:
            recording = Path(area, str(count))
            nodes.generate(recording, count)
            seconds = cpu_seconds(jobvet, "report", recording, "--html", page)
            sizes[count] = page.stat().st_size / 1e6, seconds
        ratios = [cpu_seconds(jobvet, "report", recording, "--html", page) / cpu_seconds(jobvet, "report", recording) for _ in range(3)]
    print("jobvet report --html of generated nodes with 128 ranks each\n\n| Nodes | MB | CPU seconds |\n|---|---|---|")
    for count, (megabytes, seconds) in sorted(sizes.items()):
        print(f"| {count} | {megabytes:.1f} | {seconds:.1f} |")
    print(f"\nFor {most // 20} nodes the page takes {nodes.spread(ratios)} times the CPU time of the text: median (range) of 3 pairs.")
    print(f"The target of under {LIMIT_MB} MB is {'met' if sizes[most][0] < LIMIT_MB else 'MISSED'} for {most} nodes.\n")


if __name__ == "__main__":
    main()
