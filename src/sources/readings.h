/* What a source of devices or mounts has found in one pass over them. */
#pragma once

#include "base/map.h"
#include "base/sysroot.h"

struct reading {
    const char *name;         /* with its unit; a string constant, as are `source` and `scope` */
    const char *source;       /* as users are told it */
    const char *scope, *part; /* "nic" and "eth0" */
    int pid;                  /* whose use it is, or 0 for everybody's */
    uint64_t value;
    const char *trouble; /* why there is no value, or NULL */
    bool is_level;       /* not a counter */
    bool is_estimate;
    bool is_apart;  /* it is not to be added to the node's total */
    bool from_zero; /* a counter that was 0, or did not exist, as long as it was not listed */
};

struct part_fact {
    const char *name, *value;
};

struct readings {
    struct pool *pool; /* of this pass */
    VEC(struct reading) all;
    VEC(struct part_fact) facts;
    const char *absent; /* why there are none, or some are missing */
    bool is_final;      /* and no later pass will find any */

    /* For the source to keep things in from one pass to the next. */
    struct pool *lasting;
    struct map *memory;
};

typedef void source_function(const struct sysroot *root, struct readings *readings);

/* An empty list whose `lasting` is `pool`, and which ends with it. */
struct readings *readings_create(struct pool *pool);

/* Replace the list by a new pass of `source`. */
void readings_take(struct readings *readings, source_function *source, const struct sysroot *root);

/* Add a copy of `like` with this name and value. Its strings must last for the pass. */
struct reading *readings_add(struct readings *readings, const struct reading *like,
                             const char *name, uint64_t value);

/* The same for a value that could not be had. */
void readings_miss(struct readings *readings, const struct reading *like, const char *name,
                   const char *trouble);

/* Note something that does not change, as "KIND.PART". */
void readings_fact(struct readings *readings, const char *kind, const char *part,
                   const char *value);

/* The first with this name and part, or NULL. */
const struct reading *readings_find(const struct readings *readings, const char *name,
                                    const char *part);

/* Read up to `count` unsigned numbers between blanks, within one line. Returns how many. */
size_t scan_numbers(const char *text, uint64_t *numbers, size_t count);

/* Read the number that a file starts with. Returns NULL, or why there is none; errno is ENOENT if
 * that is because the file is absent. */
const char *read_number(struct pool *pool, const struct sysroot *root, const char *path,
                        uint64_t *value);

/* The non-empty lines of a file; none, with errno set, if it cannot be read. */
struct words *read_lines(struct pool *pool, const struct sysroot *root, const char *path);

/* Whether a file, a directory or a link is there. */
bool path_exists(const struct sysroot *root, const char *path, ...) PRINTF_LIKE(2);
