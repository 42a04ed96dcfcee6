/* The command that started a process, found in the recording and taken apart for a fix. */
#pragma once

#include "analysis/findings/finding.h"
#include "launchers/changes.h"
#include "launchers/edit.h"

struct relaunch {
    struct pool *pool;
    const struct node_data *node;
    const struct process *process;
    const struct launcher *launcher;
    struct launch_command *line; /* launchers/edit.h has the changes that can be made to it */
    const struct words *original;
    const struct command_snapshot *unedited;
    /* If it is a line within the job, and not the job's own command: the variables that the job's
     * script had set for it. */
    const struct words *script_variables;
    bool known; /* a rule clears this if an edit of the line would not be enough */
    bool many_hosts;
};

struct relaunch relaunch_of(const struct rule_input *input, const struct process *process);

/* Whether the line, as changed so far, could be suggested. */
bool relaunch_is_runnable(const struct relaunch *relaunch);

/* Set a variable for the ranks, wherever the command set it before; or with NULL, unset it. */
void relaunch_set(struct relaunch *relaunch, const char *name, const char *value);

/* Take taskset and the like out. Returns whether there were any. */
bool relaunch_unwrap(struct relaunch *relaunch);

/* Put `taskset -c CPUS` in front. */
void relaunch_confine(struct relaunch *relaunch, hwloc_const_bitmap_t cpus);

/* `text` says what the change does. The fix has a command if that is runnable and has changed,
 * and otherwise a sentence for each edit. */
struct fix relaunch_finish(const struct relaunch *relaunch, const char *text);
