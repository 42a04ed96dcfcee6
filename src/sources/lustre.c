/* The Lustre client's statistics: a directory FSNAME-ADDRESS for each mount. */
#include <errno.h>
#include <string.h>

#include "sources/mounts.h"
#include "sources/storage.h"

/* Lustre 2.12 moved them to debugfs, which only root may enter. */
static const char *const homes[] = {"/proc/fs/lustre/llite", "/sys/kernel/debug/lustre/llite"};

/* NAME COUNT samples [UNIT] MIN MAX SUM. A line whose count is 0 is left out. */
static const struct {
    const char *name, *line;
    bool is_sum;
} counters[] = {
    {"lustre_read_bytes", "read_bytes", true}, {"lustre_write_bytes", "write_bytes", true},
    {"lustre_reads", "read_bytes", false},     {"lustre_writes", "write_bytes", false},
    {"lustre_opens", "open", false},           {"lustre_closes", "close", false},
    {"lustre_stats", "getattr", false},        {"lustre_statfs", "statfs", false},
};

static void read_counter(struct readings *readings, const struct reading *like,
                         const struct words *lines, size_t which)
{
    struct reading *reading = readings_add(readings, like, counters[which].name, 0);
    size_t length = strlen(counters[which].line);
    words_each (line, lines) {
        if (!starts_with(*line, counters[which].line) || (*line)[length] != ' ')
            continue;
        const char *unit_end = strchr(*line, ']');
        uint64_t extremes[3];
        if (!counters[which].is_sum && scan_numbers(*line + length, &reading->value, 1))
            return;
        if (counters[which].is_sum && unit_end && scan_numbers(unit_end + 1, extremes, 3) == 3)
            reading->value = extremes[2];
        else
            reading->trouble = "Lustre's statistics lack this figure";
    }
}

/* The source of a mount is SERVERS:/FSNAME, perhaps with a subdirectory. */
static const char *point_of(struct readings *readings, const mount_list *mounts, const char *client)
{
    const char *dash = strrchr(client, '-');
    size_t length = dash ? (size_t)(dash - client) : strlen(client);
    vec_each (mount, mounts) {
        const char *name = strstr(mount->source, ":/");
        if (!same(mount->type, "lustre") || !name || strcspn(name + 2, "/") != length ||
            strncmp(name + 2, client, length) != 0)
            continue;
        const char *point = mount_of_device(mounts, mount->major, mount->minor)->point;
        if (!readings_find(readings, counters[0].name, point))
            return point;
    }
    return client;
}

static bool read_home(const struct sysroot *root, struct readings *readings, const char *home,
                      mount_list *mounts)
{
    struct words *clients = pool_words(readings->pool);
    sysroot_list(root, clients, "%s", home);
    words_each (client, clients) {
        const struct words *lines = read_lines(
            readings->pool, root, pool_printf(readings->pool, "%s/%s/stats", home, *client));
        if (errno)
            continue;
        struct reading like = {.source = "Lustre's llite statistics",
                               .scope = "mount",
                               .part = point_of(readings, mounts, *client)};
        for (size_t which = 0; which < COUNT_OF(counters); which++)
            read_counter(readings, &like, lines, which);
    }
    return readings->all.count;
}

void lustre_read(const struct sysroot *root, struct readings *readings)
{
    mount_list mounts = {0};
    readings->absent = "this node has no Lustre mount";
    if (!path_exists(root, "/proc/fs/lustre") && !path_exists(root, "/sys/fs/lustre"))
        return;
    mounts_read(readings->pool, root, 0, &mounts);
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (read_home(root, readings, homes[i], &mounts))
            return;
    vec_each (mount, &mounts)
        if (same(mount->type, "lustre"))
            readings->absent = "Lustre keeps its statistics in /sys/kernel/debug/lustre, which "
                               "this user may not read";
}
