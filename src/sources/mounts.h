/* The table of mounts. Nothing here touches a mount itself, so one that hangs costs nothing. */
#pragma once

#include "sources/readings.h"

struct mount {
    uint64_t id;
    unsigned major, minor;
    const char *root; /* the directory of the file system that is mounted */
    const char *point, *type, *source;
};

typedef VEC(struct mount) mount_list;

/* Append the mounts that a process sees; with a `pid` of 0, this one. */
void mounts_read(struct pool *pool, const struct sysroot *root, int pid, mount_list *mounts);

/* Of the mounts of one device, the one that people would name it by; or NULL. */
const struct mount *mount_of_device(const mount_list *mounts, unsigned major, unsigned minor);

/* False for /proc, /sys, /dev and the like, wherever they are mounted. */
bool mount_holds_files(const struct mount *mount);

/* Decode the octal escapes of a path in a mount table, in place. */
char *mount_unescape(char *path);
