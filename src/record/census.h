/* All processes of the node: finds the job's new ones, and the strangers that compete with it. */
#pragma once

#include "record/job.h"

struct census;

/* `directory` is the recording's, and must outlast the census. */
struct census *census_create(const char *directory);
void census_destroy(struct census *census);

/* Add to the job each new process whose parent is the job's or a supervisor. Children of worker
 * threads and orphans are found so too. It costs one read unless a task has started on the node. */
void census_adopt(struct census *census, struct job *job, int64_t since_ns);

/* Add a reading for each other process that has been busy. Worth its cost only while the job waits.
 */
void census_sample_strangers(struct census *census, struct job *job, int64_t time_ns);
