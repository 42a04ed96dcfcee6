/* Running the job as a descendant, in such a way that whoever started jobvet cannot tell. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "protocol/channel.h"

struct supervision {
    char *const *command;
    struct channel *channel;
    bool owns_job; /* the command is the whole job, and not one rank of it */
    /* Otherwise they are closed, so that a pipe's other end sees the job close it. A rank must keep
     * them: Hydra kills what is left of one as soon as its socket closes, and loses the status. */
    bool keeps_descriptors;
    int64_t stop_watch_ns; /* how soon SIGSTOP to this process is noticed at first; 0 for never */
    /* Called in the child if exec fails, with its errno. Returns the exit status. */
    int (*cannot_run)(const char *program, int number);
};

/* Returns the job's status as wait() gives it, or -errno if it cannot be started so. Signals are
 * passed on, stops are mirrored, and orphans are reaped and reported. All signals are blocked
 * afterwards. `*job` gets the job's pid.
 */
int supervise(const struct supervision *supervision, pid_t *job);

/* Tell the recorder that this process, which is about to exec `command`, is a root. */
void announce_root(struct channel *channel, char *const *command, int supervisor, bool owns_job);

/* End this process as the job with this pid ended. */
__attribute__((noreturn)) void end_like(pid_t job, int status);
