/* resctrl's monitoring groups: the memory traffic and L3 occupancy of a set of threads. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/sysroot.h"

enum resctrl_value { RESCTRL_TOTAL_BYTES, RESCTRL_LOCAL_BYTES, RESCTRL_OCCUPANCY, RESCTRL_VALUES };

struct resctrl_reading {
    /* Bytes moved since the last reading, and bytes in L3 now. Negative if unknown. */
    int64_t value[RESCTRL_VALUES];
    const char *why_not[RESCTRL_VALUES]; /* NULL at the first reading, which only sets the base */
};

struct resctrl_group;

/* Whether this user could make a group, as far as can be told without making one. */
bool resctrl_usable(const struct sysroot *root, struct error *why_not);

/* Whether total traffic includes write-backs that local traffic leaves out, as on AMD from Zen 4,
 * so that their difference overstates what is remote. */
bool resctrl_overstates_remote(const struct sysroot *root);

/* Remove the groups of jobvets that no longer run. */
void resctrl_sweep(const struct sysroot *root);

/* `name` must differ among this process's groups. NULL on failure. */
struct resctrl_group *resctrl_create(const struct sysroot *root, int64_t name, struct error *error);

/* Its threads go back to the default group. */
void resctrl_remove(struct resctrl_group *group);

/* Put into `tids` each thread that is in a group which this process did not make. A thread is in
 * one group only, so adding it to ours would spoil somebody's measurement or allocation. */
void resctrl_taken(const struct sysroot *root, struct map *tids);

/* What a thread starts afterwards is in the group too. Returns 0 or -errno. */
int resctrl_add(struct resctrl_group *group, int tid);

struct resctrl_reading resctrl_read(struct resctrl_group *group);
