/* Running a command under a recorder: what `run` and `noise` have in common. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launch_request {
    char *const *command;
    const char *directory; /* or NULL to choose one */
    uint64_t options;      /* of enum ticket_option */
    int64_t interval_ns;
    bool no_agent;
    /* The command is jobvet's own: it is no launcher's rank, is pointless unrecorded, and leaves
     * stdout to us. */
    bool own_workload;
};

struct launch_result {
    int status;      /* as wait() gives it */
    char *directory; /* set if this process is the one to report on the recording */
};

/* If nothing can be recorded, this warns and replaces the process by the command. */
struct launch_result launch(const struct launch_request *request);
