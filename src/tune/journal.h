/* The values that settings had before jobvet changed them. It is one file for each boot, since a
 * reboot undoes the changes and nodes may share the directory. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define JOURNAL_DIRECTORY "/var/lib/jobvet"

struct journal {
    struct pool *pool;
    const char *directory, *path;
    int home;      /* the directory */
    int lock;      /* held until the pool goes */
    json_t *saved; /* from each path to its old value, in the order of saving */
};

/* Lock the directory, creating it if need be, and read this boot's journal if there is one. It
 * belongs to the pool. NULL on failure. */
struct journal *journal_open(struct pool *pool, const char *directory, struct error *error);

/* Replace the file in one step, and return once that is on disk. An empty journal is removed.
 * Returns 0 or -1. */
int journal_save(const struct journal *journal, struct error *error);
