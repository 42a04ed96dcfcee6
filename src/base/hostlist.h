/* Host lists in Slurm's notation: n[001-127],login1. */
#pragma once

#include "base/words.h"

/* Append the hosts that `list` names and `hosts` lacks. Open MPI's "host:slots" is accepted. */
void hostlist_expand(struct words *hosts, const char *list);

/* The folded list, sorted, for the caller to free. */
char *hostlist_fold(const struct words *hosts);

/* The same for a sentence: a long list is cut, with its size given. It belongs to the pool. */
const char *hostlist_phrase(struct pool *pool, const struct words *hosts);
