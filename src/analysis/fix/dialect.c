#include "analysis/fix/dialect.h"

#include <string.h>

#define OPEN_MPI_COMMON                                                                            \
    .example = "mpirun",                                                                           \
    .flags = "--allow-run-as-root --oversubscribe -oversubscribe --report-bindings "               \
             "-report-bindings --use-hwthread-cpus "                                               \
             "--tag-output --timestamp-output --merge-stderr-to-stdout --display-map "             \
             "--display-allocation -q --quiet -v --verbose "                                       \
             "--nolocal --pernode -pernode --bynode --bycore --bind-to-core --bind-to-socket",     \
    .settings = "--mca -mca --gmca --prtemca --pmixmca",                                           \
    .binding_options = "--bind-to -bind-to --map-by -map-by --cpu-set -cpu-set --cpu-list "        \
                       "--cpus-per-proc --cpus-per-rank --rankfile -rf "                           \
                       "--use-hwthread-cpus --bycore --bind-to-core --bind-to-socket",             \
    .binding_variables =                                                                           \
        "OMPI_MCA_hwloc_base_binding_policy OMPI_MCA_rmaps_base_mapping_policy "                   \
        "OMPI_MCA_hwloc_base_cpu_list "                                                            \
        "PRTE_MCA_hwloc_default_binding_policy PRTE_MCA_rmaps_default_mapping_policy "             \
        "hwloc_base_binding_policy "                                                               \
        "rmaps_base_mapping_policy hwloc_default_binding_policy rmaps_default_mapping_policy",     \
    .export_option = "-x"

#define HYDRA_COMMON                                                                               \
    .example = "mpiexec",                                                                          \
    .flags = "-l -prepend-rank -print-rank-map -print-all-exitcodes -verbose -v -genvall "         \
             "-genvnone -envall -envnone "                                                         \
             "-disable-auto-cleanup -enable-x -disable-x -nolocal",                                \
    .settings = "-genv -env", .binding_options = "-bind-to --bind-to -map-by --map-by -binding"

static const struct dialect dialects[] = {
    {.name = "none",
     .title = "no launcher",
     .example = "",
     .layouts = {"", "", "", NULL, NULL, ""}},
    {.name = "openmpi4",
     .title = "Open MPI",
     OPEN_MPI_COMMON,
     .layouts = {"--bind-to core", "--map-by slot:PE=%T", "--use-hwthread-cpus --bind-to hwthread",
                 "--map-by numa --bind-to numa", "--cpu-set %C --bind-to core", "--bind-to none"}},
    {.name = "openmpi5",
     .title = "Open MPI",
     OPEN_MPI_COMMON,
     .layouts = {"--bind-to core", "--map-by slot:PE=%T", "--use-hwthread-cpus --bind-to hwthread",
                 "--map-by numa --bind-to numa", "--map-by pe-list=%C:ordered", "--bind-to none"}},
    {.name = "hydra",
     .title = "Hydra",
     HYDRA_COMMON,
     .binding_variables = "HYDRA_BINDING",
     .layouts = {"-bind-to core", "-bind-to core:%T", "-bind-to hwthread", "-bind-to numa",
                 "-bind-to user:%L", "-bind-to none"}},
    {.name = "intel",
     .title = "Intel MPI",
     HYDRA_COMMON,
     .binding_variables = "I_MPI_PIN I_MPI_PIN_DOMAIN I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_CELL",
     .layouts = {"I_MPI_PIN_DOMAIN=core", "I_MPI_PIN_DOMAIN=%P:compact", "I_MPI_PIN_DOMAIN=1",
                 "I_MPI_PIN_DOMAIN=numa", "I_MPI_PIN_PROCESSOR_LIST=%L", "I_MPI_PIN=off"}},
    {.name = "mvapich",
     .title = "MVAPICH",
     HYDRA_COMMON,
     .binding_variables =
         "MV2_CPU_* MV2_ENABLE_AFFINITY MV2_THREADS_PER_PROCESS MV2_HYBRID_BINDING_POLICY",
     .layouts = {"MV2_CPU_BINDING_POLICY=hybrid MV2_THREADS_PER_PROCESS=1 "
                 "MV2_HYBRID_BINDING_POLICY=linear",
                 "MV2_CPU_BINDING_POLICY=hybrid MV2_THREADS_PER_PROCESS=%T "
                 "MV2_HYBRID_BINDING_POLICY=linear",
                 NULL, "MV2_CPU_BINDING_POLICY=scatter MV2_CPU_BINDING_LEVEL=numanode", NULL,
                 "MV2_ENABLE_AFFINITY=0"}},
    {.name = "slurm",
     .title = "srun",
     .example = "srun",
     .flags = "-l --label -u --unbuffered -v --verbose -Q --quiet -K --kill-on-bad-exit -O "
              "--overcommit -s --oversubscribe --overlap --exact --exclusive --pty --multi-prog -E "
              "--preserve-env -k --no-kill",
     .binding_options = "-c --cpus-per-task --cpu-bind --cpu_bind --hint --threads-per-core",
     .binding_variables = "SLURM_HINT SRUN_CPUS_PER_TASK",
     .layouts = {"-c %P --cpu-bind=cores", "-c %P --cpu-bind=cores", "--cpu-bind=threads",
                 "--cpu-bind=ldoms", NULL, "--cpu-bind=none"}},
    {.name = "pals",
     .title = "PALS",
     .example = "mpiexec",
     .flags = "-l --label --line-buffer --no-transfer --transfer --envall --envnone --verbose -v",
     .binding_options = "--cpu-bind -d --depth",
     .layouts = {"--cpu-bind core", "--depth=%T --cpu-bind depth", "--cpu-bind thread",
                 "--cpu-bind numa", NULL, "--cpu-bind none"}},
    {.name = "flux",
     .title = "Flux",
     .example = "flux run",
     .flags = "run submit -l --label-io -x --exclusive -v --verbose -u --unbuffered",
     .binding_options = "-c --cores-per-task",
     .binding_variables = "cpu-affinity",
     .layouts = {"-o cpu-affinity=per-task", "-c %T -o cpu-affinity=per-task", NULL, NULL, NULL,
                 "-o cpu-affinity=off"}},
    /* torchrun does not bind, and its --numa-binding needs GPUs, so only pool sizes are left. */
    {.name = "torchrun",
     .title = "torchrun",
     .example = "torchrun",
     .flags = "--standalone -m --module --no-python --no_python --run-path",
     .layouts = {"", "OMP_NUM_THREADS=%T", "", NULL, NULL, ""}},
    {.name = "other", .title = "the launcher", .example = "the launcher"},
};

static bool has_variable(const struct process *process, const char *prefix)
{
    words_each (entry, &process->row->variables)
        if (starts_with(*entry, prefix))
            return true;
    return false;
}

static const char *name_of(const struct process *process, const struct launch_line *line)
{
    const char *family = process->row->launcher;
    const char *executable = line && line->executable ? line->executable : "";
    if (!family)
        return process->rank < 0 ? "none" : "other";
    if (same(family, "openmpi"))
        return has_variable(process, "PRTE_LAUNCHED=") ||
                       listed(base_name(executable), "prte prterun")
                   ? "openmpi5"
                   : "openmpi4";
    if (!same(family, "hydra"))
        return family;
    if (has_variable(process, "I_MPI_PIN") || strstr(executable, "/intel") ||
        strstr(executable, "/oneapi/"))
        return "intel";
    return has_variable(process, "MV2_") || strstr(executable, "mvapich2") ? "mvapich" : "hydra";
}

const struct dialect *dialect_of(const struct process *process, const struct launch_line *line)
{
    const struct dialect *dialect = dialects;
    while (!same(dialect->name, "other") && !same(dialect->name, name_of(process, line)))
        dialect++;
    return dialect;
}
