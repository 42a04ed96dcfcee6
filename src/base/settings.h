/* A node's settings as they were read: from a path to its text. It is the same thing in a live
 * audit, a capture and a recording.
 *
 * A path with members stands for one file per CPU or interrupt, whose number replaces the `#`.
 * Members with equal text share a reading, so a large node takes no more room than a small one.
 * A path that ends in a slash says that the directory is there. What is no file, such as the answer
 * to an ioctl, has a path under /jobvet. */
#pragma once

#include "base/cpus.h"
#include "base/map.h"
#include "base/words.h"

#define CPU_ROOT "/sys/devices/system/cpu"
#define EACH_CPU CPU_ROOT "/cpu#"
#define EACH_MSR "/dev/cpu/#/msr"
#define PCI_ROOT "/sys/bus/pci/devices"
#define NET_ROOT "/sys/class/net"
#define RDMA_ROOT "/sys/class/infiniband"

struct setting_reading {
    hwloc_bitmap_t members; /* or NULL */
    const char *value;      /* NULL if it could not be read */
    int error;              /* why not: an errno */
};

struct setting {
    const char *path;
    VEC(struct setting_reading *) readings;
};

struct settings {
    struct pool *pool;
    VEC(struct setting *) all; /* in the order of reading */
    struct map by_path, by_value;
};

/* It belongs to the pool. */
struct settings *settings_create(struct pool *pool);

/* Add a reading: a value, or NULL and an errno. Without `members` it replaces the path's earlier
 * one. Everything is copied. */
void settings_put(struct settings *settings, const char *path, hwloc_const_bitmap_t members,
                  const char *value, int error);

/* These give NULL for what is absent. `member` matters only to a path that has members. */
const struct setting *settings_find(const struct settings *settings, const char *path);
const struct setting_reading *settings_get(const struct settings *settings, const char *path,
                                           int member);

/* NULL also for what could not be read. */
const char *settings_value(const struct settings *settings, const char *path, int member);

/* The names right below a directory, which is given without its last slash. */
struct words *settings_below(struct pool *pool, const struct settings *settings,
                             const char *directory);

/* The path with a member in place of its `#`. */
const char *setting_path_of(struct pool *pool, const char *path, int member);

/* Of "always [madvise] never", the choice in brackets; of any other text, the text. */
const char *setting_choice(struct pool *pool, const char *text);

/* In lines of "KEY : value", as /proc/cpuinfo has them, the value; or NULL. */
const char *setting_field(struct pool *pool, const char *lines, const char *key);
