"""What counting file operations costs a call. Run it on a quiet machine: files.py BUILD"""
import subprocess
import sys
import tempfile
from pathlib import Path

from calls import REPEATS, spread


def costs(build: Path) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as directory:
        output = subprocess.run([build / "jobvet", "run", "-q", "--", build / "programs" / "file-cost"],
                                cwd=directory, check=True, capture_output=True, text=True).stdout
    return {name: (float(plain), float(probed)) for name, plain, probed in map(str.split, output.splitlines())}


def main() -> None:
    runs = [costs(Path(sys.argv[1]).resolve()) for _ in range(REPEATS)]
    print(f"A file call from the page cache, with the probe against without: median (range) of {REPEATS} runs\n")
    print("| Call | Plain ns | Added ns | Ratio |\n|---|---|---|---|")
    for name in runs[0]:
        pairs = [run[name] for run in runs]
        print(f"| {name} | {spread([plain for plain, _ in pairs])} | {spread([probed - plain for plain, probed in pairs])} | "
              f"{spread([probed / plain for plain, probed in pairs])} |")


if __name__ == "__main__":
    main()
