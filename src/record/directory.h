/* Choosing a recording's directory, so that all ranks agree and nothing is overwritten. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Like mkdir -p. Returns 0 or -1. */
int make_directories(const char *path, struct error *error);

/* Claim `wanted` for the launch named `owner`; if it holds another's recording, then the first of
 * wanted.2, wanted.3, ... that does not. Returns the name, for the caller to free, or NULL. */
char *directory_claim(const char *wanted, uint64_t owner, struct error *error);

/* Wait, for `timeout_ns` at most, until every node's file is closed. */
void directory_await(const char *directory, int64_t timeout_ns);
