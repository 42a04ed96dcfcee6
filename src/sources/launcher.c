#include "sources/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hostlist.h"
#include "base/launchers.h"
#include "sources/task.h"

/* Slurm's batch, extern and interactive steps have ids from here on, and no ranks. */
#define FIRST_SPECIAL_STEP INT64_C(0xfffffff0)

static const struct family {
    const char *name;
    const char *sign; /* must be set too, and names the launch if it can */
    const char *rank, *size, *local_rank, *local_size;
} families[] = {
    {"torchrun", "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"openmpi", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"mvapich", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
     "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"pals", "PALS_APID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    {"hydra", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"flux", "FLUX_JOB_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", ""},
    {"slurm", "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
    {"pmi", "PMI_RANK", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
    {"pmi", "PMIX_NAMESPACE", "PMIX_RANK", "", "", ""},
};

static int64_t number_in(const struct words *variables, const char *name)
{
    int64_t value = parse_int(words_lookup(variables, name), -1);
    return value < 0 || value > INT32_MAX ? -1 : value;
}

/* One node's entry in a list such as "4(x2),3". */
static int64_t slurm_count_for_node(const char *list, int64_t node)
{
    while (list && node >= 0) {
        char *end;
        long count = strtol(list, &end, 10);
        node -= starts_with(end, "(x") ? MAX(1, strtol(end + 2, NULL, 10)) : 1;
        if (node < 0)
            return count > 0 ? count : -1;
        list = strchr(end, ',');
        list = list ? list + 1 : NULL;
    }
    return -1;
}

struct identity launcher_identity(const struct words *variables)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        struct identity identity = {
            family->name, number_in(variables, family->rank), number_in(variables, family->size),
            number_in(variables, family->local_rank), number_in(variables, family->local_size)};
        const char *sign = words_lookup(variables, family->sign);
        if (!sign || identity.rank < 0)
            continue;
        if (same(family->name, "slurm")) {
            int64_t step = parse_int(sign, -1);
            if (step < 0 || step >= FIRST_SPECIAL_STEP)
                continue;
            if (identity.size < 0)
                identity.size = number_in(variables, "SLURM_NTASKS");
            identity.local_size =
                slurm_count_for_node(words_lookup(variables, "SLURM_STEP_TASKS_PER_NODE"),
                                     number_in(variables, "SLURM_NODEID"));
        }
        return identity;
    }
    return (struct identity){NULL, -1, -1, -1, -1};
}

bool is_launcher(const struct words *command)
{
    return listed(program_of(command), LAUNCHER_COMMANDS " " LAUNCHER_DAEMONS);
}

static int ancestor_among(int pid, const char *programs, struct words *command)
{
    for (struct task_stat stat; pid > 1; pid = stat.parent) {
        sysroot_read_words(&live_system, command, "/proc/%d/cmdline", pid);
        if (listed(program_of(command), programs))
            return pid;
        words_clear(command);
        if (!task_stat_read(pid, &stat))
            break;
    }
    return 0;
}

/* Hydra splits its lists in place, so /proc shows "-hosts a:2,b" as the words -hosts a 2 b. */
static void rejoin_lists(struct words *command)
{
    for (size_t i = 1; i + 2 < command->count; i++) {
        bool is_list = listed(command->at[i], "-host -hosts -hostlist -genvlist -envlist");
        for (const char *next; is_list && (next = command->at[i + 2]) && next[0] != '-' &&
                               !strchr(next, '/') &&
                               !listed(next, ": jobvet env taskset numactl nice time sh bash");) {
            char *joined =
                xasprintf("%s%c%s", command->at[i + 1], parse_int(next, -1) < 0 ? ',' : ':', next);
            words_remove(command, i + 1, 2);
            words_insert(command, i + 1, joined);
            free(joined);
        }
    }
}

int launcher_above(int pid, struct words *command)
{
    int launcher = ancestor_among(pid, LAUNCHER_COMMANDS, command);
    char *executable = sysroot_read_link(&live_system, "/proc/%d/exe", launcher);
    if (same(base_name(executable), "mpiexec.hydra"))
        rejoin_lists(command);
    free(executable);
    return launcher;
}

/* Hydra puts nothing into the environment that names a launch, but its proxies all know the port
 * on which mpiexec listens. */
static void add_hydra_key(struct text *key, int parent, const struct words *parent_command)
{
    struct words command = {0};
    if (parent_command && words_have(parent_command, "--control-port"))
        words_add_all(&command, parent_command->at);
    else
        ancestor_among(parent, "hydra_pmi_proxy hydra_bstrap_proxy", &command);
    for (size_t i = 0; i + 1 < command.count; i++) {
        const char *port = strrchr(command.at[i + 1], ':');
        if (same(command.at[i], "--control-port") && port)
            text_add(key, port);
    }
    words_clear(&command);
}

char *launcher_key(const struct identity *identity, const struct words *variables, int parent,
                   const struct words *parent_command)
{
    static const struct {
        const char *launchers, *variable;
    } parts[] = {
        {"*", "SLURM_JOB_ID"},
        {"*", "PBS_JOBID"},
        {"*", "FLUX_JOB_ID"},
        {"slurm", "SLURM_STEP_ID"},
        {"openmpi pmi", "PMIX_NAMESPACE"},
        {"pals", "PALS_APID"},
        {"torchrun", "TORCHELASTIC_RUN_ID"},
    };
    struct text key = {0};
    text_add(&key, identity->launcher);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *value = words_lookup(variables, parts[i].variable);
        if (value && listed(identity->launcher, parts[i].launchers))
            text_printf(&key, ":%s", value);
    }
    if (listed(identity->launcher, "hydra mvapich"))
        add_hydra_key(&key, parent, parent_command);
    return text_take(&key);
}

static void add_hosts_in_file(struct words *hosts, const char *name, int pid)
{
    char *path = name[0] == '/' ? xstrdup(name) : xasprintf("/proc/%d/cwd/%s", pid, name);
    /* Reading a pipe, as in <(...), would take the hosts away from the launcher. */
    struct stat status;
    bool is_list = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size < 1 << 22;
    char *text = is_list ? sysroot_read(&live_system, "%s", path) : NULL;
    free(path);
    struct words lines = {0};
    struct text list = {0};
    words_add_split(&lines, text, "\n");
    words_each (line, &lines) {
        char *host = *line + strspn(*line, " \t");
        host[strcspn(host, " \t\r#")] = '\0';
        text_printf(&list, "%s%s", *host && list.length ? "," : "", host);
    }
    hostlist_expand(hosts, list.at);
    free(list.at);
    words_clear(&lines);
    free(text);
}

static bool is_setting(const struct words *command, size_t index)
{
    return index > 2 && listed(command->at[index - 2], "-mca --mca --prtemca --pmixmca -genv -env");
}

void launcher_hosts(const struct words *command, int pid, struct words *hosts)
{
    /* Two plain words in a row are the program and an argument, whose options are not ours. */
    for (size_t i = 1; i < command->count && command->at[i]; i++) {
        if (!starts_with(command->at[i], "-") && !starts_with(command->at[i - 1], "-") &&
            !is_setting(command, i))
            break;
        char *option = xstrndup(command->at[i], strcspn(command->at[i], "="));
        const char *attached = strchr(command->at[i], '=');
        const char *value = attached ? attached + 1 : command->at[i + 1];
        if (value && listed(option, "-H -host --host -hosts --hosts -w --nodelist"))
            hostlist_expand(hosts, value);
        else if (value && listed(option, "-f -hostfile --hostfile -machinefile --machinefile"))
            add_hosts_in_file(hosts, value, pid);
        free(option);
    }
}
