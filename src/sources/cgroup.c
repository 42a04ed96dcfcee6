#include "sources/cgroup.h"

#include <stdlib.h>
#include <string.h>

struct location {
    char *directory;
    size_t mount_length; /* nothing above this much of it is a cgroup */
    const char *path;
    bool version_2;
};

static bool has_item(struct pool *pool, const char *items, const char *item)
{
    return strstr(pool_printf(pool, ",%s,", items), pool_printf(pool, ",%s,", item)) != NULL;
}

/* Lines are ID:CONTROLLERS:PATH. A controller that version 1 does not hold is in version 2. */
static void find_path(struct pool *pool, const char *membership, const char *controller,
                      struct location *location)
{
    struct words *lines = pool_words(pool);
    words_add_split(lines, membership, "\n");
    words_each (line, lines) {
        char *controllers = strchr(*line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (has_item(pool, controllers, controller) || (!*controllers && !location->path)) {
            location->path = path;
            location->version_2 = !*controllers;
        }
    }
}

static struct location locate(struct pool *pool, const struct words *mounts, const char *membership,
                              const char *controller)
{
    struct location location = {0};
    find_path(pool, membership, controller, &location);
    for (size_t i = 0; location.path && i < mounts->count; i++) {
        if (!strstr(mounts->at[i], location.version_2 ? " - cgroup2 " : " - cgroup "))
            continue;
        struct words *fields = pool_words(pool); /* id, parent, device, root, mount point, ... */
        words_add_split(fields, mounts->at[i], " ");
        if (fields->count < 7 ||
            !(location.version_2 || has_item(pool, fields->at[fields->count - 1], controller)))
            continue;
        /* In a container, the mount's root is the container's own group. */
        const char *root = same(fields->at[3], "/") ? "" : fields->at[3];
        if (!starts_with(location.path, root))
            continue;
        const char *below = location.path + strlen(root);
        location.directory =
            pool_printf(pool, "%s%s", fields->at[4], same(below, "/") ? "" : below);
        location.mount_length = strlen(fields->at[4]);
    }
    return location;
}

static void go_up(struct location *location)
{
    char *slash = strrchr(location->directory + location->mount_length, '/');
    if (slash)
        *slash = '\0';
    else
        location->directory = NULL;
}

static void read_quota(struct pool *pool, const struct sysroot *root, const struct location *at,
                       struct cgroup *cgroup)
{
    int64_t quota = -1;
    int64_t period = -1;
    if (at->version_2) {
        char *text = pool_take(pool, sysroot_read(root, "%s/cpu.max", at->directory));
        char *blank = text ? strchr(text, ' ') : NULL;
        if (blank) {
            *blank = '\0';
            quota = parse_int(text, -1);
            period = parse_int(blank + 1, -1);
        }
    } else {
        quota = sysroot_read_int(root, -1, "%s/cpu.cfs_quota_us", at->directory);
        period = sysroot_read_int(root, -1, "%s/cpu.cfs_period_us", at->directory);
    }
    if (quota <= 0 || period <= 0)
        return;
    words_add(&cgroup->limited, at->directory);
    if (cgroup->quota_us < 0 ||
        (double)quota / (double)period < (double)cgroup->quota_us / (double)cgroup->period_us) {
        cgroup->quota_us = quota;
        cgroup->period_us = period;
    }
}

static const struct words *read_mounts(struct pool *pool, const struct sysroot *root)
{
    struct words *mounts = pool_words(pool);
    words_add_split(mounts, pool_take(pool, sysroot_read(root, "/proc/self/mountinfo")), "\n");
    return mounts;
}

bool cgroup_directories(const struct sysroot *root, const char *membership, const char *controller,
                        struct words *directories)
{
    struct pool *pool = pool_create();
    struct location at = locate(pool, read_mounts(pool, root), membership, controller);
    for (; at.directory; go_up(&at))
        words_add(directories, at.directory);
    pool_destroy(pool);
    return at.version_2;
}

void cgroup_find(const struct sysroot *root, const char *membership, struct cgroup *cgroup)
{
    struct pool *pool = pool_create();
    const struct words *mounts = read_mounts(pool, root);
    *cgroup = (struct cgroup){.quota_us = -1, .period_us = -1};

    struct location at = locate(pool, mounts, membership, "cpu");
    replace_string(&cgroup->path, at.path);
    for (; at.directory; go_up(&at))
        read_quota(pool, root, &at, cgroup);

    /* A group without the controller is bound by the nearest ancestor that has it. */
    for (at = locate(pool, mounts, membership, "cpuset"); at.directory && !cgroup->cpuset_file;
         go_up(&at)) {
        char *file = pool_printf(pool, "%s/%s", at.directory,
                                 at.version_2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus");
        if (pool_take(pool, sysroot_read(root, "%s", file)))
            cgroup->cpuset_file = xstrdup(file);
    }
    pool_destroy(pool);
}

void cgroup_clear(struct cgroup *cgroup)
{
    free(cgroup->path);
    free(cgroup->cpuset_file);
    words_clear(&cgroup->limited);
}

char *cgroup_cpus(const struct sysroot *root, const struct cgroup *cgroup)
{
    return cgroup->cpuset_file ? sysroot_read(root, "%s", cgroup->cpuset_file) : NULL;
}

bool cgroup_throttling(const struct sysroot *root, const struct cgroup *cgroup,
                       struct throttling *throttling)
{
    *throttling = (struct throttling){.periods = -1};
    words_each (directory, &cgroup->limited) {
        char *text = sysroot_read(root, "%s/cpu.stat", *directory);
        int64_t periods = keyed_number(text, "nr_periods");
        int64_t throttled = keyed_number(text, "nr_throttled");
        int64_t microseconds = keyed_number(text, "throttled_usec");
        int64_t nanoseconds =
            microseconds >= 0 ? microseconds * 1000 : keyed_number(text, "throttled_time");
        throttling->periods = MAX(throttling->periods, periods);
        throttling->throttled_periods += MAX(0, throttled);
        throttling->throttled_ns += MAX(0, nanoseconds);
        free(text);
    }
    return throttling->periods >= 0;
}
