/* The edits of a launch line in sentences, for a fix that cannot give the whole line. */
#pragma once

#include "launchers/command.h"

/* A line's wrappers, options and arguments at one moment. */
struct command_snapshot;

const struct command_snapshot *command_snapshot(const struct launch_command *command);

/* Append a sentence for each edit since `before`, such as " Remove `taskset -c 0`.". The
 * launcher's new options and the variables are left out: the command lists them in `added` and
 * `env`. */
void command_describe_changes(const struct launch_command *command,
                              const struct command_snapshot *before, struct text *sentences);
