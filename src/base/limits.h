/* The sizes that jobvet is made for. docs/limits.md says what happens past each. */
#pragma once

#include <stdint.h>

enum {
    /* Threads that one node's file has rows for, each process's first included. A report takes
     * about 10 KiB of memory for each. */
    MOST_TASKS = 250000,
    MOST_HOSTS = 20000, /* that the ranges of one host list expand to */
    MOST_NODE_FILES = 100000,
};

#define LARGEST_FILE_BYTES (INT64_C(2) << 30)
