/* /proc/diskstats. */
#include <string.h>

#include "sources/storage.h"

/* Whatever the disk's own sectors are. */
enum { SECTOR_BYTES = 512 };

enum { READS, READ_SECTORS = 2, WRITES = 4, WRITE_SECTORS = 6, BUSY_MS = 9, COLUMNS };

/* Their requests go on to other devices, or to memory. */
#define STACKED_DEVICES "dm-* md* loop* ram* zram* bcache* drbd*"

/* The kernel lists partitions after their disk: sda1 after sda, nvme0n1p1 after nvme0n1. */
static bool is_partition(const char *name, const char *disk)
{
    if (!starts_with(name, disk))
        return false;
    const char *rest = name + strlen(disk);
    bool needs_letter = rest[-1] >= '0' && rest[-1] <= '9';
    if (needs_letter && *rest++ != 'p')
        return false;
    return *rest && !rest[strspn(rest, "0123456789")];
}

/* nvme0c1n1 is one path to nvme0n1, which may count its requests too. */
static bool is_path(const char *name)
{
    return starts_with(name, "nvme") && strchr(name, 'c');
}

void disks_read(const struct sysroot *root, struct readings *readings)
{
    const char *disk = NULL;
    const struct words *lines = read_lines(readings->pool, root, "/proc/diskstats");
    words_each (line, lines) {
        uint64_t columns[COLUMNS];
        char *rest = *line + strspn(*line, " 0123456789");
        const char *name = strsep(&rest, " ");
        if (scan_numbers(rest, columns, COLUMNS) < COLUMNS || (disk && is_partition(name, disk)))
            continue;
        disk = name;
        if (!columns[READS] && !columns[WRITES])
            continue;
        struct reading like = {.source = "/proc/diskstats",
                               .scope = "disk",
                               .part = name,
                               .is_apart = listed(name, STACKED_DEVICES) || is_path(name),
                               .from_zero = true};
        readings_add(readings, &like, "disk_read_bytes", columns[READ_SECTORS] * SECTOR_BYTES);
        readings_add(readings, &like, "disk_write_bytes", columns[WRITE_SECTORS] * SECTOR_BYTES);
        readings_add(readings, &like, "disk_reads", columns[READS]);
        readings_add(readings, &like, "disk_writes", columns[WRITES]);
        readings_add(readings, &like, "disk_busy_ms", columns[BUSY_MS]);
    }
    readings->absent =
        lines->count ? "this node has no disk in use" : "/proc/diskstats is empty or unreadable";
}
