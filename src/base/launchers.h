/* Programs that start ranks. They can inherit a rank's variables, from an srun around them, without
 * being ranks. Both are lists for listed(). */
#pragma once

#include "base/words.h"

/* What the user types. */
#define LAUNCHER_COMMANDS                                                                          \
    "mpirun mpirun.* mpirun_rsh mpiexec mpiexec.* orterun prterun oshrun srun flux torchrun"

/* What those start on each node. */
#define LAUNCHER_DAEMONS                                                                           \
    "orted prted hydra_pmi_proxy hydra_bstrap_proxy mpispawn slurmstepd palsd flux-shell"

/* The file name of what a command runs: for an interpreter, that of its script or module. */
const char *program_of(const struct words *command);
