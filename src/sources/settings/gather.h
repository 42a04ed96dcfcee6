/* Reading a node's settings, from the live machine or a capture of one, and writing a capture.
 * Nothing that identifies the hardware or may be secret is kept. */
#pragma once

#include "base/error.h"
#include "base/settings.h"
#include "base/sysroot.h"

struct gatherer;

/* `directory` is a sysroot, or NULL for the live machine. NULL if it is no sysroot. The gatherer
 * and its settings belong to the pool. */
struct gatherer *gatherer_create(struct pool *pool, const char *directory, struct error *error);

/* Read on for about `budget_ns`. Returns the settings once all are read, and NULL until then. */
struct settings *gatherer_advance(struct gatherer *gatherer, int64_t budget_ns);

/* Read the counters of throttling, SMIs and link errors again, and note those that have risen. */
void gatherer_recount(struct gatherer *gatherer);

/* Take the limits, cgroup and binding from this process in place of jobvet's own. False if it has
 * gone. */
bool gatherer_follow(struct gatherer *gatherer, int pid);

/* bios.c: add the known attributes of Redfish exports. Returns 0 or -1. */
int settings_add_exports(struct settings *settings, const struct words *files, struct error *error);

/* capture.c: write a sysroot that gives the same settings again. Returns 0 or -1. */
int settings_capture(const struct settings *settings, const char *directory, struct error *error);
