/* The processes that stand between jobvet's caller and the job, and their process groups.
 *
 * The caller knows the supervisor's pid as the job's. The job's parent is another process, so that
 * a signal for the job and one for its parent arrive in different places, whoever sent them.
 *
 * If the supervisor leads a process group, the job would have, and `kill -- -$$` must work. It then
 * gets a group of its own, and a witness in each group lets the two act as one. */
#pragma once

#include "launch/witness.h"

enum witness_place {
    AS_PARENT, /* the job's; gets a group of its own when the supervisor moves to a new one */
    IN_OUR_GROUP,
    IN_JOB_GROUP, /* only if the supervisor was started as a group's leader */
    WITNESS_PLACES
};

struct family {
    pid_t job;    /* 0 once it has been reaped */
    pid_t caller; /* 0 once it has died, or if it is outside our pid namespace */
    struct witness witnesses[WITNESS_PLACES];
    struct kill_switch job_switch;   /* fires when the supervisor is killed */
    struct kill_switch group_switch; /* and this when its whole group is */
    bool leads_group;
    int terminal; /* the controlling one, if the job's group is to have it in our place; or -1 */
};

struct family_request {
    char *const *arguments; /* the end of our own argv */
    bool is_task;           /* of a launcher, and so in no shell's pipeline */
    int64_t stop_watch_ns;  /* see struct stop_watch */
    /* Runs in the job's process, with all signals blocked, and does not return. */
    void (*exec_job)(const void *data);
    const void *data;
};

/* All signals must be blocked. Returns 0, or -errno with nothing started. */
int family_start(struct family *family, const struct family_request *request);

/* End the witnesses, and take the terminal back. */
void family_end(struct family *family);

/* Adjust to a caller that has died, a job that has made itself a group's leader, and witnesses that
 * have been stopped. Each of those wakes the supervisor. */
void family_update(struct family *family);

/* Call for each child that has been reaped. */
void family_note_end(struct family *family, pid_t pid, int status);

/* If the shell has given the terminal to our group, pass it on. Returns whether it had. */
bool family_pass_terminal(const struct family *family);

/* Whether this is the supervisor or a witness. */
bool family_has_helper(const struct family *family, pid_t pid);
