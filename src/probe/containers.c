/* A container may lack the probe, which makes its loader complain in every process, or have another
 * libc, with which the probe cannot load at all. It may lack jobvet too, and then an mpirun inside
 * it would start no rank. So a container runtime is made to pass on no path of jobvet's. */
#include "probe/probe.h"

/* Those that hand their own environment to the container. */
static const char runtimes[][20] = {
    "apptainer", "singularity", "bwrap", "ch-run", "chroot",  "enroot-switchroot",
    "nsjail",    "podman",      "proot", "sarus",  "shifter",
};

static const char agent_variables[][32] = {"OMPI_MCA_orte_fork_agent=",
                                           "PRTE_MCA_odls_base_exec_agent="};

/* Takes a removed variable's place. The array cannot shrink: Go and libc find the auxiliary vector
 * behind its end. */
static char placeholder[] = "JOBVET_CONTAINER=1";

static const char *file_name_of(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}

static bool is_runtime(const char *path)
{
    for (size_t i = 0; i < sizeof(runtimes) / sizeof(runtimes[0]); i++)
        if (raw_same(file_name_of(path), runtimes[i]))
            return true;
    return false;
}

/* Cut `from` up to `to` out of a string, and clear what is freed, which /proc still shows. */
static void cut(char *from, const char *to)
{
    while (*to)
        *from++ = *to++;
    while (from < to)
        *from++ = '\0';
}

static char *end_of_word(char *text)
{
    while (*text && *text != ':' && *text != ' ')
        text++;
    return text;
}

static void drop_library(char *list, const char *path)
{
    for (char *word = list, *end; *word; word = end + (*end != '\0')) {
        end = end_of_word(word);
        if (raw_after(word, path) == end) {
            cut(word - (word > list), end + (word == list && *end));
            return;
        }
    }
}

/* The value is "JOBVET rank-agent TICKET", and then the user's own agent if there is one. */
static void drop_agent(char *agent, const char *jobvet)
{
    const char *rest = raw_after(agent, jobvet);
    if (!rest || *rest != ' ')
        return;
    for (int blanks = 0; *rest && blanks < 3; rest++)
        blanks += *rest == ' ';
    cut(agent, rest);
}

void probe_stay_outside_containers(const char *program, const char *ticket, char **envp)
{
    static char path[PATH_MAX] BULKY;
    if (!program || !is_runtime(program))
        return;
    for (; *envp; envp++) {
        char *value = (char *)raw_after(*envp, "LD_PRELOAD=");
        if (value && ticket_path(ticket, TICKET_PROBE, path, sizeof(path)))
            drop_library(value, path);
        for (size_t i = 0; !value && i < sizeof(agent_variables) / sizeof(agent_variables[0]); i++)
            if ((value = (char *)raw_after(*envp, agent_variables[i])) &&
                ticket_path(ticket, TICKET_JOBVET, path, sizeof(path)))
                drop_agent(value, path);
        if (value && !*value)
            *envp = placeholder;
    }
}
