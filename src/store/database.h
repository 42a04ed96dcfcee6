/* Finding a recording's files and opening one for reading, with no locks and no trust in it. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/pool.h"

/* A consistent view of a file in a format that this jobvet reads, or NULL. The pool closes it. */
sqlite3 *database_open(struct pool *pool, const char *path, struct error *error);

/* Whether the file ends within a page, whose rest SQLite takes for zeroes. */
bool database_is_cut(sqlite3 *db, const char *path);

/* The first value that a query gives, or UNKNOWN. */
int64_t database_number(sqlite3 *db, const char *sql);
