/* Which rank a process is, from the variables that its launcher set. */
#pragma once

#include "base/words.h"

/* Numbers are -1 where the launcher does not say. */
struct identity {
    /* "torchrun", "openmpi", "mvapich", "pals", "flux", "hydra", "slurm" or "pmi"; NULL for none */
    const char *launcher;
    int64_t rank, size, local_rank, local_size;
};

/* The innermost launcher wins: under mpirun in an allocation, SLURM_PROCID is the daemon's. */
struct identity launcher_identity(const struct words *variables);

/* A name that is the same in all ranks of one launch, on every node, and differs between launches.
 * `parent_command` may be NULL while the parent lives. For the caller to free. */
char *launcher_key(const struct identity *identity, const struct words *variables, int parent,
                   const struct words *parent_command);

/* Whether a command line is that of a launcher, not of a rank. */
bool is_launcher(const struct words *command);

/* The nearest ancestor of `pid` that is a launcher's command, such as mpirun, or 0. */
int launcher_above(int pid, struct words *command);

/* Add the hosts that the command of launcher `pid` names, directly or in a host file. */
void launcher_hosts(const struct words *command, int pid, struct words *hosts);
