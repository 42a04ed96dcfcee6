/* /proc/self/mountstats. */
#include <string.h>

#include "sources/mounts.h"
#include "sources/storage.h"

#define DATA_OPERATIONS "READ READ_PLUS WRITE COMMIT"

/* The columns of "bytes:", and of each operation's line. */
enum { SERVER_READ = 4, SERVER_WRITE, BYTE_COLUMNS };
enum { REQUESTS, TRANSMISSIONS, EXECUTE_MS = 7, OPERATION_COLUMNS };

struct client {
    const char *point; /* NULL while the lines are not about NFS */
    bool has_bytes, in_operations;
    uint64_t bytes[BYTE_COLUMNS];
    uint64_t requests, metadata_requests, retransmissions, execute_ms;
};

/* device SOURCE mounted on POINT with fstype TYPE statvers=1.1 */
static struct client begin(char *line)
{
    char *point = strstr(line, " mounted on ");
    char *type = point ? strstr(point, " with fstype ") : NULL;
    if (!type || !listed(type + strlen(" with fstype "), "nfs*") || !strstr(type, " statvers="))
        return (struct client){0};
    *type = '\0';
    return (struct client){.point = mount_unescape(point + strlen(" mounted on "))};
}

static void take_line(struct client *client, char *line)
{
    uint64_t columns[OPERATION_COLUMNS];
    line += strspn(line, " \t");
    client->in_operations |= starts_with(line, "per-op statistics");
    char *colon = strchr(line, ':');
    if (!colon)
        return;
    *colon = '\0';
    if (same(line, "bytes"))
        client->has_bytes = scan_numbers(colon + 1, client->bytes, BYTE_COLUMNS) == BYTE_COLUMNS;
    if (!client->in_operations ||
        scan_numbers(colon + 1, columns, OPERATION_COLUMNS) < OPERATION_COLUMNS)
        return;
    client->requests += columns[REQUESTS];
    client->metadata_requests += listed(line, DATA_OPERATIONS) ? 0 : columns[REQUESTS];
    client->retransmissions +=
        columns[TRANSMISSIONS] - MIN(columns[TRANSMISSIONS], columns[REQUESTS]);
    client->execute_ms += columns[EXECUTE_MS];
}

struct device {
    const char *name;
    bool is_listed, was_listed;
};

/* Mounts of one device share their counters, and are listed once each. It keeps its name while the
 * automounter takes some of them away, and its number passes on once all have gone. */
static const char *name_of(struct readings *readings, const mount_list *mounts, const char *point)
{
    const struct mount *mount = NULL;
    vec_each (each, mounts)
        if (same(each->point, point) && starts_with(each->type, "nfs"))
            mount = each;
    if (!mount)
        return point;
    int64_t key = (int64_t)mount->major << 32 | mount->minor;
    if (!map_get(readings->memory, key))
        map_put(readings->memory, key, pool_array(readings->lasting, 1, sizeof(struct device)));
    struct device *device = map_get(readings->memory, key);
    const char *first = mount_of_device(mounts, mount->major, mount->minor)->point;
    if (!device->was_listed && !same(device->name, first))
        device->name = pool_copy(readings->lasting, first);
    device->is_listed = true;
    return device->name;
}

static void finish(const struct sysroot *root, struct readings *readings, mount_list *mounts,
                   const struct client *client)
{
    if (!client->point || !client->has_bytes)
        return;
    if (!mounts->count)
        mounts_read(readings->pool, root, 0, mounts);
    struct reading like = {.source = "mountstats",
                           .scope = "mount",
                           .part = name_of(readings, mounts, client->point),
                           .from_zero = true};
    if (readings_find(readings, "nfs_requests", like.part))
        return;
    readings_add(readings, &like, "nfs_read_bytes", client->bytes[SERVER_READ]);
    readings_add(readings, &like, "nfs_write_bytes", client->bytes[SERVER_WRITE]);
    readings_add(readings, &like, "nfs_requests", client->requests);
    readings_add(readings, &like, "nfs_metadata_requests", client->metadata_requests);
    readings_add(readings, &like, "nfs_retransmissions", client->retransmissions);
    readings_add(readings, &like, "nfs_request_ms", client->execute_ms);
}

void nfs_read(const struct sysroot *root, struct readings *readings)
{
    mount_list mounts = {0};
    struct client client = {0};
    const struct words *lines = read_lines(readings->pool, root, "/proc/self/mountstats");
    words_each (line, lines) {
        if (starts_with(*line, "device ") || starts_with(*line, "no device ")) {
            finish(root, readings, &mounts, &client);
            client = begin(*line);
        } else if (client.point) {
            take_line(&client, *line);
        }
    }
    finish(root, readings, &mounts, &client);
    map_each (slot, readings->memory) {
        struct device *device = slot->value;
        device->was_listed = lines->count ? device->is_listed : device->was_listed;
        device->is_listed = false;
    }
    readings->absent =
        lines->count ? "this node has no NFS mount" : "/proc/self/mountstats cannot be read";
}
