"""Each launcher gets its own words, and a fix keeps the rest of the command."""
import shlex

import pytest

from scenes import Scene, machine

APP = ["./app", "-c", "1", "--bind-to", "x"]


def crowded_ranks(user, launch, launcher, variables=None, cpus=None, threads=4, executable=None, ranks=2, before=""):
    command = shlex.split(before) + shlex.split(launch) + APP
    scene = Scene(user, command, cpus, variables={"OMP_NUM_THREADS": str(threads), **(variables or {})})
    scene.db.execute("UPDATE raw_processes SET executable = ?, command = json_remove(command" + ", '$[0]'" * len(shlex.split(before)) + ")", [executable])
    for rank in range(ranks):
        share = {"run": 1 / threads, "wait": 1 - 1 / threads}
        process = scene.rank(rank, ranks, str(rank), launcher, APP, libraries=["libgomp.so.1"], **share)
        for _ in range(threads - 1):
            scene.thread(process, str(rank), **share)
    return scene.report().finding("threads-share-cpus")


@pytest.mark.parametrize("launch, launcher, given, fixed, env", [
    ("mpirun -np 2", "openmpi", {}, "mpirun -np 2 --map-by slot:PE=4", {}),
    ("mpirun --bind-to core --report-bindings --mca btl self,vader -n 2", "openmpi", {},
     "mpirun --report-bindings --mca btl self,vader -n 2 --map-by slot:PE=4", {}),
    ("mpirun --mca hwloc_base_binding_policy core --map-by ppr:1:socket:PE=1", "openmpi", {}, "mpirun --map-by ppr:1:socket:PE=4", {}),
    ("mpirun -n 2", "openmpi", {"OMPI_MCA_hwloc_base_binding_policy": "core"}, "mpirun -n 2 --map-by slot:PE=4", {"OMPI_MCA_hwloc_base_binding_policy": None}),
    ("mpirun -n 2 -x GOMP_CPU_AFFINITY=0 taskset -c 0", "openmpi", {"GOMP_CPU_AFFINITY": "0"}, "mpirun -n 2 --map-by slot:PE=4",
     {"GOMP_CPU_AFFINITY": None, "OMP_PLACES": "cores", "OMP_PROC_BIND": "close"}),
    ("mpiexec -bind-to core -genv A b -n 2 numactl -C 0 -m 0", "hydra", {}, "mpiexec -genv A b -n 2 -bind-to core:4 numactl -m 0", {}),
    ("mpirun -n 2", "hydra", {"I_MPI_PIN_PROCESSOR_LIST": "0,1"}, "mpirun -n 2", {"I_MPI_PIN_PROCESSOR_LIST": None, "I_MPI_PIN_DOMAIN": "4:compact"}),
    ("mpiexec -n 2", "mvapich", {}, "mpiexec -n 2",
     {"MV2_CPU_BINDING_POLICY": "hybrid", "MV2_THREADS_PER_PROCESS": "4", "MV2_HYBRID_BINDING_POLICY": "linear"}),
    ("srun -n2 -c1 --cpu-bind=threads -l --mpi=pmix", "slurm", {}, "srun -n2 -l --mpi=pmix -c 4 --cpu-bind=cores", {}),
    ("mpiexec -n 2 --cpu-bind core", "pals", {}, "mpiexec -n 2 --depth=4 --cpu-bind depth", {}),
    ("flux run -n2 -o cpu-affinity=map:0", "flux", {}, "flux run -n2 -c 4 -o cpu-affinity=per-task", {}),
], ids=["openmpi", "openmpi-options", "openmpi-ppr", "openmpi-variable", "openmpi-wrapper", "hydra", "intel", "mvapich", "srun", "pals", "flux"])
def test_each_launcher_is_told_in_its_own_words(user, launch, launcher, given, fixed, env):
    finding = crowded_ranks(user, launch, launcher, given)
    assert (finding["fix"]["command"], finding["fix"]["env"]) == (shlex.split(fixed) + APP, env)
    assert finding["ranks"] == [0, 1] and finding["evidence"][-1] == "In all, this concerns ranks 0-1 on n1."


def test_a_helper_that_stirs_at_start_up_is_not_given_a_core(user):
    scene = Scene(user, ["mpirun", "-n", "1", "./app"])
    process = scene.rank(0, 1, "0", run=0.5, wait=0.5)
    scene.thread(process, "0", run=0.5, wait=0.5)
    scene.thread(process, "0", run=0.05, wait=0.1, library="libpmix.so.2", span=(0, 0.25))
    finding = scene.report().finding("threads-share-cpus")
    assert finding["summary"].startswith("2 OpenMP threads") and "slot:PE=2" in finding["fix"]["command"]


def test_srun_counts_hardware_threads(user):
    assert "8" in crowded_ranks(user, "srun -n 2", "slurm", cpus=machine(2, 4, 2))["fix"]["command"]


def test_a_fix_shrinks_pools_that_do_not_fit_the_machine(user):
    fix = crowded_ranks(user, "mpirun -n 2", "openmpi", threads=16, before="env OMP_NUM_THREADS=16 A=b")["fix"]
    assert (fix["command"], fix["env"]) == (shlex.split("env A=b mpirun -n 2 --map-by slot:PE=4") + APP, {"OMP_NUM_THREADS": "4"})


def test_torchrun_gets_pool_sizes(user):
    scene = Scene(user, ["python3", "/venv/bin/torchrun", "--nproc-per-node", "2", "train.py"])
    for rank in range(2):
        process = scene.rank(rank, 2, launcher="torchrun", command=["python3", "-u", "train.py"], run=0.5, wait=0.5)
        for _ in range(7):
            scene.thread(process, library="libgomp-a34b3233.so.1", run=0.5, wait=0.5)
    report = scene.report()
    fix = report.finding("pools-multiply")["fix"]
    assert (fix["command"], fix["env"]) == (report["job"]["command"], {"OMP_NUM_THREADS": "4"})


def test_an_mpmd_line_gets_advice_and_no_command(user):
    fix = crowded_ranks(user, "mpirun -n 1 ./other : -n 1", "openmpi")["fix"]
    assert "command" not in fix and "mpirun --map-by slot:PE=4" in fix["text"]
