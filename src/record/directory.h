/* Choosing a recording's directory, so that all ranks agree and nothing is overwritten. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Like mkdir -p. Returns 0 or -1. */
int make_directories(const char *path, struct error *error);

/* Claim `wanted` for the launch named `owner`; if it holds another's recording, or another user
 * has put it in a shared directory, then the first of wanted.2, wanted.3, ... that is free. Returns
 * the name, for the caller to free, or NULL. */
char *directory_claim(const char *wanted, uint64_t owner, struct error *error);

/* Make a claimed directory exist on this node too, unless another user has taken its name here.
 * Returns 0 or -1. */
int directory_enter(const char *directory, struct error *error);

/* Wait, for `timeout_ns` at most, until every node's file is closed. */
void directory_await(const char *directory, int64_t timeout_ns);

/* If another node has written to its file within `silence_ns`, leave the summary for it to print.
 * Returns whether the caller is rid of that duty. */
bool directory_leave_summary(const char *directory, int64_t silence_ns);

/* Whether a summary was left, and is now the caller's to print. */
bool directory_take_summary(const char *directory);
