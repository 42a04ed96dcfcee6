#include "launch/agent.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/executable.h"
#include "base/sysroot.h"
#include "launch/join.h"
#include "launch/site_agent.h"
#include "launchers/launcher.h"
#include "protocol/job_settings.h"

/* Open MPI starts no rank on a node that lacks the agent, and may still exit with 0. So the agent
 * is a shell, which tries jobvet. It is bash, because dash drops exported functions, such as
 * `module`. These options keep it from reading any file of the user's, and enable aliases. */
#define SHELL "/bin/bash"
#define SHELL_OPTIONS "--norc --posix -pc"

/* In place of a version: the site's agent, if any, is among the arguments already. */
#define NO_SEARCH "-"

static const char *quoted(struct pool *pool, const char *word)
{
    struct text text = {0};
    text_add_quoted(&text, word);
    return pool_take(pool, text_take(&text));
}

/* Its arguments are the settings and the rank's command. `fallback` is the site's agent for a node
 * where jobvet cannot look for it. On another node, jobvet may also lack a library. */
static const char *agent_script(struct pool *pool, const char *jobvet, const char *version,
                                const char *fallback)
{
    struct utsname names;
    uname(&names);
    struct words *site_agent = pool_words(pool);
    words_add_split(site_agent, fallback, " ");
    return pool_printf(
        pool,
        "read -r jobvet_host 2>/dev/null </proc/sys/kernel/hostname;"
        "[ -x %1$s ] && { [ \"$jobvet_host\" = %2$s ] || LD_PRELOAD= %1$s -V >/dev/null 2>&1; } && "
        "exec %1$s " AGENT_COMMAND " %3$s \"$@\";"
        "set -- %4$s \"${@:2}\";"
        "exec -a \"$1\" \"$(PATH=${OMPI_exec_path:+$OMPI_exec_path:}$PATH:. type -P \"$1\" || echo "
        "\"$1\")\" \"${@:2}\"",
        quoted(pool, jobvet), quoted(pool, names.nodename), version,
        words_quote_in(pool, site_agent));
}

/* Open MPI splits the agent at blanks, and on the way to other nodes it passes through login shells
 * in double quotes, or does not. So the word has no blank, dollar sign or double quote: it decodes
 * the script into an alias, and runs that. */
static void add_as_one_word(struct text *agent, const char *script)
{
    text_add(agent, "printf\t-v\t'BASH_ALIASES[agent]'\t'");
    for (const unsigned char *byte = (const unsigned char *)script; *byte; byte++)
        text_printf(agent, isalnum(*byte) || strchr("/._-", *byte) ? "%c" : "\\%03o", *byte);
    text_add(agent, "';eval\tagent");
}

/* What follows an outer jobvet's agent, whose last word is its settings. */
static const char *without_ours(const char *agent)
{
    const char *settings = agent ? strstr(agent, " " AGENT_COMMAND " ") : NULL;
    return settings ? strchr(settings + strlen(" " AGENT_COMMAND " "), ' ') : agent;
}

static const char *named_mpirun(char *const *command)
{
    while (*command && !listed(base_name(*command), launcher_of_library(true)->commands))
        command++;
    return *command;
}

static void install(struct pool *pool, const struct open_mpi *open_mpi, const char *settings,
                    const char *jobvet, char *const *command)
{
    /* A script may load another MPI, so this is a guess, and each rank's agent looks again. */
    const char *mpirun = named_mpirun(command);
    const char *executable = pool_take(pool, program_resolve(mpirun ? mpirun : "mpirun"));
    struct site_agent site = site_agent_find(pool, open_mpi, executable, false);
    if (site.is_forced)
        return;
    const char *theirs = without_ours(getenv(open_mpi->agent_variable));
    /* Version 5 uses the first node's on all nodes, and version 4 each node's own. */
    if (!theirs && mpirun && same(open_mpi->version, "5"))
        theirs = site.command;
    struct text agent = {0};
    text_add(&agent, SHELL " " SHELL_OPTIONS " ");
    add_as_one_word(&agent, theirs ? agent_script(pool, jobvet, NO_SEARCH, NULL)
                                   : agent_script(pool, jobvet, open_mpi->version, site.command));
    text_printf(&agent, " " AGENT_COMMAND " %s", settings);
    if (theirs)
        text_printf(&agent, " %s", theirs + strspn(theirs, " "));
    setenv(open_mpi->agent_variable, pool_take(pool, agent.at), 1);
}

void agent_install(const char *settings, char *const *command)
{
    char jobvet[PATH_MAX];
    if (!job_settings_path(settings, JOB_PATH_JOBVET, jobvet, sizeof(jobvet)) ||
        !program_exists(SHELL))
        return;
    struct pool *pool = pool_create();
    for (int i = 0; i < OPEN_MPI_VERSIONS; i++)
        install(pool, &open_mpi_versions[i], settings, jobvet, command);
    pool_destroy(pool);
}

/* Open MPI looks for a bare name in its --path, then in PATH, then in the working directory. */
static void exec_like_open_mpi(struct pool *pool, char *const *program)
{
    struct words *directories = pool_words(pool);
    words_add_split(directories, strchr(program[0], '/') ? NULL : getenv("OMPI_exec_path"), ":");
    words_each (directory, directories)
        execvp(pool_printf(pool, "%s/%s", *directory, program[0]), program);
    execvp(program[0], program);
    if (errno == ENOENT && !strchr(program[0], '/'))
        execvp(pool_printf(pool, "./%s", program[0]), program);
}

const char *agent_run(const char *version, char *settings, char *const *program)
{
    struct pool *pool = pool_create();
    struct words *command = pool_words(pool);
    const char *daemon =
        pool_take(pool, sysroot_read_link(&live_system, "/proc/%d/exe", (int)getppid()));
    for (int i = 0; i < OPEN_MPI_VERSIONS; i++)
        if (same(version, open_mpi_versions[i].version))
            words_add_split(
                command, site_agent_find(pool, &open_mpi_versions[i], daemon, true).command, " ");
    words_add_all(command, program);
    join_as_rank(settings, command->at);
    exec_like_open_mpi(pool, command->at);
    return command->at[0];
}
