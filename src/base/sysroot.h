/* A directory that stands in for "/": the live machine, or a capture of one. Paths are formats,
 * written as on the live machine. */
#pragma once

#include <stdint.h>

#include "base/words.h"

struct sysroot {
    const char *prefix;
};

extern const struct sysroot live_system;

/* A read-only descriptor, or -errno. */
int sysroot_open(const struct sysroot *root, const char *path, ...) PRINTF_LIKE(2);

/* A whole file without its last newline, for the caller to free; or NULL with errno set. */
char *sysroot_read(const struct sysroot *root, const char *path, ...) PRINTF_LIKE(2);

/* The number that a file holds, or `fallback` if it is absent, unreadable or no number. */
int64_t sysroot_read_int(const struct sysroot *root, int64_t fallback, const char *path, ...)
    PRINTF_LIKE(3);

/* Append a file's NUL-separated strings. Returns 0 or -errno. */
int sysroot_read_words(const struct sysroot *root, struct words *words, const char *path, ...)
    PRINTF_LIKE(3);

/* A link's target, for the caller to free; or NULL with errno set. */
char *sysroot_read_link(const struct sysroot *root, const char *path, ...) PRINTF_LIKE(2);

/* Append the names in a directory, apart from "." and "..", sorted. Returns 0 or -errno. */
int sysroot_list(const struct sysroot *root, struct words *names, const char *path, ...)
    PRINTF_LIKE(3);

/* Replace `content` by all that an open file holds now. Returns 0 or -errno. */
int read_whole(int fd, struct text *content);

/* In lines of "KEY value", "KEY: value" or "KEY : value", the number after `key`, or -1. */
int64_t keyed_number(const char *lines, const char *key);

/* Raise the soft limit on open files to the hard one. Returns the limit that then holds. */
uint64_t raise_descriptor_limit(void);
