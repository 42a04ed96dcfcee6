/* A process's control group, in version 1, version 2 or a mixture. */
#pragma once

#include "base/sysroot.h"

struct cgroup {
    char *path;           /* as /proc/PID/cgroup has it, for the CPU controller */
    char *cpuset_file;    /* or NULL */
    struct words limited; /* the directories, at or above it, that have a quota */
    int64_t quota_us;     /* the tightest of those, or -1 */
    int64_t period_us;
};

struct throttling {
    int64_t periods, throttled_periods, throttled_ns;
};

/* `membership` is the text of /proc/PID/cgroup. Controllers that are not mounted stay empty. */
void cgroup_find(const struct sysroot *root, const char *membership, struct cgroup *cgroup);
void cgroup_clear(struct cgroup *cgroup);

/* Append the directories of a controller, from the process's own group up to the top. Returns
 * whether they are of version 2. */
bool cgroup_directories(const struct sysroot *root, const char *membership, const char *controller,
                        struct words *directories);

/* The CPUs that it allows now, for the caller to free; or NULL. */
char *cgroup_cpus(const struct sysroot *root, const struct cgroup *cgroup);

/* False if there is no quota. */
bool cgroup_throttling(const struct sysroot *root, const struct cgroup *cgroup,
                       struct throttling *throttling);
