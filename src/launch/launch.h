/* Running a command under a recorder: what `run` and `noise` have in common. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct launch_request {
    char *const *command;
    const char *directory; /* or NULL to choose one */
    uint64_t options;      /* of enum job_option */
    int64_t interval_ns;
    bool no_agent;
    bool quiet;        /* no verdict will follow */
    bool is_temporary; /* the caller will remove the directory */
    /* The command is jobvet's own: it is no launcher's rank, is pointless unrecorded, and leaves
     * stdout to us. */
    bool own_workload;
    /* Shows a warning: the job runs on, so it cannot wait for a return value. */
    void (*complain)(const char *format, ...) PRINTF_LIKE(1);
    /* Called in the job's process if exec fails, with its errno. Returns the exit status. */
    int (*cannot_run)(const char *program, int number);
};

struct launch_result {
    pid_t job;       /* the command's pid */
    int status;      /* as wait() gives it */
    char *directory; /* set if this process is the one to report on the recording */
    bool may_hold_other_steps;
};

/* Returns 0 once the command has ended; or -1 if nothing can be recorded, and then it has not been
 * started. Unless it is jobvet's own workload, a warning has said that it runs unrecorded. */
int launch(const struct launch_request *request, struct launch_result *result, struct error *error);
