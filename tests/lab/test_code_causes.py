"""Findings about a program's code, in other forms than their tickets; and the healthy jobs that resemble them."""
import json

import pytest

from support import AMBIENT
from test_tickets import cases, sources

pytestmark = pytest.mark.usefixtures("two_cores")
__all__ = ["sources"]

ONE_THREAD = "env OPENBLAS_NUM_THREADS=1"
FOR_A_WHILE = "import time\nend = time.monotonic() + 1.5\ndef goes_on(): return time.monotonic() < end\n"
SCRIPTS = {
    "small.py": "import numpy, scipy.linalg\n" + FOR_A_WHILE + "end += 1.5\na = numpy.eye(20) + 1\nwhile goes_on(): scipy.linalg.solve_triangular(a, a)",
    "products.py": "import numpy\n" + FOR_A_WHILE + "a = numpy.ones((600, 600))\nwhile goes_on(): a @ a",
    "one_product.py": "import numpy\n" + FOR_A_WHILE + "a = numpy.ones((100, 100))\na @ a\nwhile goes_on(): sum(range(10000))",
    "numpy_threads.py": "import numpy, threading\n" + FOR_A_WHILE + """a = numpy.ones((600, 600))
def work():
    while goes_on(): a @ a
threading.Thread(target=work).start()
work()""",
    "io_threads.py": "import threading\n" + FOR_A_WHILE + """def poll():
    while goes_on(): time.sleep(0.2)
threading.Thread(target=poll).start()
while goes_on(): sum(range(10000))""",
    "file_lock.py": "import fcntl, os\n" + FOR_A_WHILE + """end += 1
os.fork()
with open("shared", "w") as file:
    while goes_on():
        fcntl.flock(file, fcntl.LOCK_EX)
        sum(range(3000000))
        fcntl.flock(file, fcntl.LOCK_UN)
        time.sleep(0.001)""",
    "queue_stage.py": "import queue, threading, zlib, random\n" + FOR_A_WHILE + """end += 1.5
blocks, data = queue.Queue(2), bytes(random.choices(b"ACGT", k=300000))
def pack():
    while blocks.get(): zlib.compress(data, 6)
threading.Thread(target=pack).start()
while goes_on(): blocks.put(zlib.compress(data, 1))
blocks.put(None)""",
}


def record(user, sources, prepare, line):
    user.env.update(SOURCES=str(sources), OMP_NUM_THREADS=None)
    for name, text in SCRIPTS.items():
        (user.directory / name).write_text(text)
    assert user.run("sh", "-c", prepare).returncode == 0
    result = user.run("sh", "-c", f"jobvet run -q -o r {' '.join(user.run_options)} -- {line}")
    assert result.returncode == 0, result.stderr
    report = user.report("r")
    report.env = {}
    return report


SICK = {
    "old-kernels": ("slow-blas", "", "env OPENBLAS_CORETYPE=Prescott python3 products.py", "PRESCOTT"),
    "tiny-solves": ("threading-overhead", "", "python3 small.py", "OPENBLAS_NUM_THREADS"),
    "tiny-regions": ("threading-overhead", cases.openmp("variants/tiny_regions"), "./tiny_regions sick 2", "OMP_NUM_THREADS"),
    "no-debug-information": ("unoptimized-build", cases.fortran("tickets/jacobi", ""), "./jacobi columns 80", "sweep_columns"),
    "clang-O0": ("unoptimized-build", cases.c("reports/alignment", "-O0 -g", "clang"), "./alignment 300", "alignment.c"),
    "libomp-serial": ("mostly-serial", cases.openmp("tickets/omp_serial", "clang"), "./omp_serial sick 1500", "sum_sines (ticket.h"),
    "libomp-uneven": ("load-imbalance", cases.openmp("tickets/omp_imbalance", "clang"), "env OMP_SCHEDULE=static ./omp_imbalance 1500", "sum_sines (ticket.h"),
    "file-lock": ("lock-contention", "", "python3 file_lock.py", "shared"),
    "small-blocks": ("allocator-churn", cases.fortran("reports/mixing", "-O2 -g -fno-inline"), "./mixing sick 40", "mixing.f90"),
    "queue": ("pipeline-stall", "", "python3 queue_stage.py", "pack"),
}


@pytest.mark.parametrize("name", SICK)
def test_a_cause_is_named_with_its_place(user, sources, name):
    finding_id, prepare, line, place = SICK[name]
    report = record(user, sources, prepare, line)
    finding = report.finding(finding_id)
    assert place in json.dumps(finding) and finding["lost_share"] > 0.15
    assert report.warnings() <= AMBIENT | {finding_id}
    if "command" in finding["fix"]:
        user.check_fix(report, finding_id)


def test_without_perf_spinning_is_seen_through_too(user, sources):
    user.run_options = ["--no-perf"]
    report = record(user, sources, cases.openmp("tickets/omp_serial"), "./omp_serial sick 1500")
    assert "load-imbalance" not in report.ids() and report.finding("mostly-serial")["severity"] != "info"


HEALTHY = {
    "reference-blas-hardly-used": ("slow-blas", f"env LD_LIBRARY_PATH={cases.REFERENCE_BLAS} python3 one_product.py"),
    "pool-that-sleeps": ("threading-overhead", "python3 one_product.py"),
    "pool-with-large-pieces": ("threading-overhead", "python3 products.py"),
    "threads-in-numpy": ("gil-bound", f"{ONE_THREAD} python3 numpy_threads.py"),
    "threads-in-io": ("gil-bound", "python3 io_threads.py"),
    "idle-pool": ("lock-contention", "./look_alikes idle-pool"),
    "parked-thread": ("lock-contention", "./look_alikes parked"),
    "own-mutexes": ("lock-contention", "./look_alikes own-mutexes"),
    "long-calls-beside-a-mutex": ("lock-contention", "./look_alikes long-calls"),
    "touching-once": ("allocator-churn", "./look_alikes touch-once"),
    "logger": ("pipeline-stall", "sh -c './look_alikes | tee log'"),
    "cold-unoptimised-file": ("unoptimized-build", "./cold_main"),
    "jit": ("gc-bound", "java $SOURCES/Sorting.java"),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_look_alike_is_left_alone(user, sources, build_here, name):
    finding_id, line = HEALTHY[name]
    work = build_here("look_alikes.c", "-c", "-g", "-fno-omit-frame-pointer", "-Dmain=work", name="look_alikes.o", libraries=())
    (user.directory / "cold.c").write_text("int work(int, char **);\nint main(int argc, char **argv) { return work(argc, argv); }\n")
    prepare = f"cp {build_here('look_alikes.c', '-g')} . && gcc -O0 -g cold.c {work} -o cold_main -pthread"
    report = record(user, sources, prepare, line)
    assert finding_id not in report.ids() and report.warnings() <= AMBIENT, json.dumps(report["findings"], indent=1)
