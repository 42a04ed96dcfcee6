/* Finding the running processes that a target names, and taking them into the job. */
#pragma once

#include "record/attachment.h"

struct search;

struct search *search_create(const struct target *target);
void search_destroy(struct search *search);

/* Whether a Slurm job has any task on this node. */
bool search_finds_tasks(struct search *search);

/* Add the target's processes that the job lacks, with their descendants and threads. `is_first`
 * begins a recording. Returns the pid of the first that was added, or 0. */
int search_adopt(struct search *search, struct job *job, int64_t since_ns, bool is_first);

/* Keep who is in the job, so that a later recording also finds those that are orphans by then. */
void search_remember(struct search *search, const struct job *job);
