/* Asking Slurm's controller about a job, without waiting for an answer that may take seconds. */
#pragma once

#include <stdint.h>

#include "base/words.h"

/* In squeue's own words, and in this order. */
enum { SQUEUE_STATE, SQUEUE_REASON, SQUEUE_LIMIT, SQUEUE_ELAPSED, SQUEUE_FIELDS };

/* All zeroes is no question. */
struct squeue {
    int pid, pipe;
};

/* `variables` is an environment of the job, of which only what finds Slurm is used. */
void squeue_ask(struct squeue *question, const struct words *variables);

/* Wait `timeout_ns` at most. If the answer is there, append its SQUEUE_FIELDS and return true. The
 * question is over once squeue has ended, with an answer or without. */
bool squeue_answer(struct squeue *question, int64_t timeout_ns, struct words *fields);

/* End squeue if it is still running. */
void squeue_abandon(struct squeue *question);
