"""Each launcher gets its own words, and a fix keeps the rest of the command."""
import json
import re
import shlex

import pytest

from fake_node import FakeNode, machine

APP = ["./app", "-c", "1", "--bind-to", "x"]


def crowded_ranks(user, launch, launcher, variables=None, cpus=None, threads=4, executable=None, ranks=2, before="", app=APP):
    command = shlex.split(before) + shlex.split(launch) + app
    fake = FakeNode(user, command, cpus, variables={"OMP_NUM_THREADS": str(threads), **(variables or {})})
    fake.db.execute("UPDATE raw_processes SET executable = ?, command = json_remove(command" + ", '$[0]'" * len(shlex.split(before)) + ")", [executable])
    for rank in range(ranks):
        share = {"run": 1 / threads, "wait": 1 - 1 / threads}
        process = fake.rank(rank, ranks, str(rank), launcher, app, libraries=["libgomp.so.1"], **share)
        for _ in range(threads - 1):
            fake.thread(process, str(rank), **share)
    return fake.report().finding("threads-share-cpus")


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


OPEN_MPI_5 = {"PRTE_LAUNCHED": "1"}
PE, CORES, DEPTH, FLUX = "--map-by slot:PE=4", "-c 4 --cpu-bind=cores", "--depth=4 --cpu-bind depth", "-c 4 -o cpu-affinity=per-task"


@pytest.mark.parametrize("launch, launcher, given, fixed", [
    ("mpirun -n 2 --", "openmpi", {}, f"mpirun -n 2 {PE} --"),
    ("mpirun -tag-output -np 2", "openmpi", {}, f"mpirun -tag-output -np 2 {PE}"),
    ("mpirun -qn 2", "openmpi", {}, f"mpirun -q -n 2 {PE}"),
    ("mpirun", "openmpi", {}, f"mpirun -n 2 {PE}"),
    ("mpirun -N 2", "openmpi", OPEN_MPI_5, "mpirun --map-by ppr:2:node:PE=4"),
    ("mpirun --npernode=2", "openmpi", OPEN_MPI_5, "mpirun --map-by ppr:2:node:PE=4"),
    ("mpirun --pernode", "openmpi", OPEN_MPI_5, "mpirun --map-by ppr:1:node:PE=4"),
    ("mpirun -n 2 --bynode", "openmpi", {}, "mpirun -n 2 --map-by node:PE=4"),
    ("mpirun -n 2 --map-by core:OVERSUBSCRIBE", "openmpi", {}, f"mpirun -n 2 {PE}:oversubscribe"),
    ("mpirun --ppr 1:numa", "openmpi", {}, "mpirun -n 2 --map-by ppr:1:numa:PE=4"),
    ("mpirun -n 2 --map-by ppr:2:socket", "openmpi", {}, f"mpirun -n 2 {PE}"),
    ("mpirun -n 2 jobvet run --html r.html --", "openmpi", {}, f"mpirun -n 2 {PE}"),
    ("mpiexec -genv I_MPI_DEBUG=5 -n 2", "hydra", {}, "mpiexec -genv I_MPI_DEBUG=5 -n 2 -bind-to core:4"),
    ("mpiexec -n 2 nice -n 5 taskset 0x1 timeout 60", "hydra", {}, "mpiexec -n 2 -bind-to core:4 nice -n 5 timeout 60"),
    ("srun --whole -n 2", "slurm", {}, f"srun --whole -n 2 {CORES}"),
    ("srun -n 2 --contiguous -c 1", "slurm", {}, f"srun -n 2 --contiguous {CORES}"),
    ("srun -vv -lc1 --ntasks 2 --cpus-per-t=1 --exclusive", "slurm", {}, f"srun -vv -l --ntasks 2 --exclusive {CORES}"),
    ("srun -n 2 -G 2 --cpus-per-gpu 1", "slurm", {}, f"srun -n 2 -G 2 {CORES}"),
    ("srun -n 2 --tres-per-task=cpu=1,gres/gpu=1", "slurm", {}, f"srun -n 2 --tres-per-task=gres/gpu=1 {CORES}"),
    ("srun", "slurm", {"SLURM_JOB_ID": "7", "SLURM_JOB_CPUS_PER_NODE": "8(x2)"}, f"srun -n 2 {CORES}"),
    ("mpiexec -n2 -ppn 2 -d1 --no-vni --env A=b", "pals", {}, f"mpiexec -n2 -ppn 2 --no-vni --env A=b {DEPTH}"),
    ("flux run -N1 --tasks-per-node=2", "flux", {}, f"flux run -N1 --exclusive -n 2 {FLUX}"),
    ("flux run --cores=2 --tasks-per-core 1", "flux", {}, f"flux run -n 2 {FLUX}"),
    ("flux submit -xN1 --tasks-per-node=2 --gpus-per-node=4", "flux", {}, f"flux submit -x -N1 -n 2 -g 2 {FLUX}"),
])
def test_a_fix_reads_each_option_whole_and_leaves_none_that_conflicts(user, launch, launcher, given, fixed):
    fix = crowded_ranks(user, launch, launcher, given)["fix"]
    assert (fix["command"], fix["env"]) == (shlex.split(fixed) + APP, {})


@pytest.mark.parametrize("launch, launcher, options", [
    ("mpirun -n 2 --unheard-of 1", "openmpi", PE),
    ("mpirun -n 2 --tune file", "openmpi", PE),
    ("mpirun -n 2 ./wrapper jobvet run --", "openmpi", PE),
    ("mpirun -n 2 jobvet run --unheard-of 1 --", "openmpi", PE),
    ("mpiexec -n 2 -configfile file", "hydra", "-bind-to core:4"),
    ("srun -n 2 --container-image=image", "slurm", CORES),
    ("srun -n 2 --cpu 1", "slurm", CORES),
    ("srun -n 2 --multi-prog", "slurm", CORES),
    ("mpiexec -n 2 -new", "pals", DEPTH),
    ("flux batch -n2", "flux", FLUX),
    ("flux run -N1 --tasks-per-node=2 --gpus-per-node=3", "flux", f"--exclusive -n 2 {FLUX}"),
])
def test_a_line_that_is_not_certain_gets_options_and_no_command(user, launch, launcher, options):
    fix = crowded_ranks(user, launch, launcher)["fix"]
    assert "command" not in fix and options in fix["text"] and fix["options"] == options.split()


@pytest.mark.parametrize("launch, launcher, given, steps", [
    ("mpirun -n 2 --bind-to core", "openmpi", {}, f"Remove `--bind-to core`. Use mpirun {PE}."),
    ("mpirun -n 2 taskset -c 0", "openmpi", {}, f"Remove `taskset -c 0`. Use mpirun {PE}."),
    ("mpirun -n 2 numactl -C 0", "openmpi", {}, f"Remove `numactl -C 0`. Use mpirun {PE}."),
    ("mpirun -n 2 numactl -C 0 -m 0", "openmpi", {}, f"Remove `-C 0`. Use mpirun {PE}."),
    ("srun -n 2 -c 1 --cpu-bind=cores", "slurm", {}, f"Remove `-c 1`. Use srun {CORES}."),
    ("srun -n 2 --export=ALL,GOMP_CPU_AFFINITY=0", "slurm", {"GOMP_CPU_AFFINITY": "0"},
     f"Change `--export=ALL,GOMP_CPU_AFFINITY=0` to `--export=ALL`. Use srun {CORES}. Set OMP_PLACES=cores OMP_PROC_BIND=close. Unset GOMP_CPU_AFFINITY."),
], ids=["option", "taskset", "numactl", "numactl-stays", "option-put-back", "list"])
def test_a_fix_without_a_command_tells_every_edit(user, launch, launcher, given, steps):
    fix = crowded_ranks(user, launch, launcher, given, app=["./app", "--password=***"])["fix"]
    assert "command" not in fix and fix["text"] == f"Give each rank 4 cores. {steps}"


def test_a_fix_without_a_command_tells_of_a_new_wrapper_and_of_changed_arguments(user):
    fix = crowded_ranks(user, "srun -n 2 --export=NONE", "slurm", threads=16, app=["gmx", "-ntomp", "16", "--password=***"])["fix"]
    assert "Put `/usr/bin/env OMP_NUM_THREADS=4` in front of the program. Change `-ntomp 16` to `-ntomp 4`." in fix["text"]


def test_a_fix_without_a_command_adds_to_a_wrapper_that_is_there(user):
    fix = crowded_ranks(user, "srun -n 2 --export=NONE /usr/bin/env TOKEN=***", "slurm", threads=16)["fix"]
    assert "Give env `OMP_NUM_THREADS=4`." in fix["text"] and "TOKEN" not in fix["text"]


def test_the_text_shows_options_and_variables_as_code_where_there_is_no_command(user):
    fix = crowded_ranks(user, "mpirun -n 2 --unheard-of 1", "openmpi", {"OMPI_MCA_hwloc_base_binding_policy": "core"}, threads=16)["fix"]
    assert fix["env"] == {"OMP_NUM_THREADS": "4", "OMPI_MCA_hwloc_base_binding_policy": None}
    lines = [line.strip() for line in user.text("fake").splitlines()]
    assert f"Add:  {PE}" in lines and "Env:  export OMP_NUM_THREADS=4; unset OMPI_MCA_hwloc_base_binding_policy" in lines


@pytest.mark.parametrize("shown, has_command", [("mpiexec -n 1 -hosts n1 ./app", True), ("mpiexec -n 1 -hosts n1 n2 ./app", False)])
def test_a_host_that_hydra_has_split_off_its_list_is_not_taken_for_the_program(user, shown, has_command):
    fake = FakeNode(user, ["./app"], form="inner", launcher_command=json.dumps(shown.split()))
    process = fake.rank(0, 1, "0", "hydra", is_root=1, run=0.5, wait=0.5)
    fake.thread(process, "0", run=0.5, wait=0.5)
    assert ("command" in fake.report().finding("threads-share-cpus")["fix"]) == has_command


def test_a_line_with_a_secret_gets_no_command(user):
    fix = crowded_ranks(user, "mpirun -n 2 -x API_TOKEN=a1b2c3d4e5f6g7h8", "openmpi")["fix"]
    assert "command" not in fix and fix["options"] == PE.split()


@pytest.mark.parametrize("launch, launcher, given", [("mpirun_rsh -np 2 n1 n1", "mvapich", {}), ("mpirun -n 2 -trace", "hydra", {"I_MPI_PIN_MAPPING": "2"})])
def test_no_command_is_given_where_the_program_cannot_be_told_from_a_value(user, launch, launcher, given):
    assert "command" not in crowded_ranks(user, launch, launcher, given)["fix"]


def test_every_option_of_jobvet_run_is_left_out_of_a_fix(user):
    listed = re.findall(r"^ +(?:-\w, )?(--[\w-]+)( [A-Z]+\b)?", user.run("jobvet", "run", "--help").stdout, re.M)
    options = " ".join(name + " 1" * bool(value) for name, value in listed if name != "--help")
    assert "--html 1" in options
    assert crowded_ranks(user, f"mpirun -n 2 jobvet run {options}", "openmpi")["fix"]["command"] == shlex.split(f"mpirun -n 2 {PE}") + APP


@pytest.mark.parametrize("launch, given, fixed", [
    ("srun -n 2 --threads-per-core=1", {}, "srun -n 2 --threads-per-core=1"),
    ("srun -n 2 --hint=nomultithread", {}, "srun -n 2 --threads-per-core=1"),
    ("srun -n 2", {"SLURM_THREADS_PER_CORE": "1"}, "srun -n 2"),
])
def test_srun_counts_only_the_threads_that_the_step_may_use(user, launch, given, fixed):
    assert crowded_ranks(user, launch, "slurm", given, machine(2, 4, 2))["fix"]["command"] == shlex.split(f"{fixed} {CORES}") + APP


@pytest.mark.parametrize("launch, launcher, fixed", [
    ("srun -n 2 --export=ALL,OMP_NUM_THREADS=16,A=b", "slurm", f"srun -n 2 --export=ALL,A=b {CORES}"),
    ("mpiexec -n 2 -genvlist OMP_NUM_THREADS", "hydra", "mpiexec -n 2 -genvlist OMP_NUM_THREADS -bind-to core:4 /usr/bin/env OMP_NUM_THREADS=4"),
])
def test_a_new_value_reaches_the_ranks_whatever_the_line_exports(user, launch, launcher, fixed):
    fix = crowded_ranks(user, launch, launcher, threads=16)["fix"]
    assert (fix["command"], fix["env"]) == (shlex.split(fixed) + APP, {"OMP_NUM_THREADS": "4"})


def test_a_helper_that_stirs_at_start_up_is_not_given_a_core(user):
    fake = FakeNode(user, ["mpirun", "-n", "1", "./app"])
    process = fake.rank(0, 1, "0", run=0.5, wait=0.5)
    fake.thread(process, "0", run=0.5, wait=0.5)
    fake.thread(process, "0", run=0.05, wait=0.1, library="libpmix.so.2", span=(0, 0.25))
    finding = fake.report().finding("threads-share-cpus")
    assert finding["summary"].startswith("2 OpenMP threads") and "slot:PE=2" in finding["fix"]["command"]


def test_srun_counts_hardware_threads(user):
    assert "8" in crowded_ranks(user, "srun -n 2", "slurm", cpus=machine(2, 4, 2))["fix"]["command"]


def test_a_fix_shrinks_pools_that_do_not_fit_the_machine(user):
    fix = crowded_ranks(user, "mpirun -n 2", "openmpi", threads=16, before="env OMP_NUM_THREADS=16 A=b")["fix"]
    assert (fix["command"], fix["env"]) == (shlex.split("env A=b mpirun -n 2 --map-by slot:PE=4") + APP, {"OMP_NUM_THREADS": "4"})


def test_torchrun_gets_pool_sizes(user):
    fake = FakeNode(user, ["python3", "/venv/bin/torchrun", "--nproc-per-node", "2", "train.py"])
    for rank in range(2):
        process = fake.rank(rank, 2, launcher="torchrun", command=["python3", "-u", "train.py"], run=0.5, wait=0.5)
        for _ in range(7):
            fake.thread(process, library="libgomp-a34b3233.so.1", run=0.5, wait=0.5)
    report = fake.report()
    fix = report.finding("pools-multiply")["fix"]
    assert (fix["command"], fix["env"]) == (report["job"]["command"], {"OMP_NUM_THREADS": "4"})


def test_an_mpmd_line_gets_advice_and_no_command(user):
    fix = crowded_ranks(user, "mpirun -n 1 ./other : -n 1", "openmpi")["fix"]
    assert "command" not in fix and "mpirun --map-by slot:PE=4" in fix["text"]
