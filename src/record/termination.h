/* A batch system that ends a job sends SIGTERM to all of its processes, the recorder among them,
 * and may follow it with SIGKILL within milliseconds. */
#pragma once

#include "protocol/channel.h"
#include "record/job.h"

/* From now on SIGTERM ends nothing, and wakes the recorder. */
void termination_watch(struct channel *channel);

/* Whether one has come. */
bool termination_seen(void);

/* Store who sent it and when. True once, at the first call after it came: commit then. */
bool termination_store(struct job *job);
