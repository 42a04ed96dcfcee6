/* Programs that run the command which follows their own options: env, taskset, numactl. */
#pragma once

#include "launchers/options.h"

struct wrapper {
    const char *name;
    const char *subcommand;             /* the word that follows the name, or NULL */
    const struct option_group *options; /* NULL if jobvet does not take its command apart */
    int operands;                       /* between the options and the command */
    bool binds;                         /* it can set the command's CPUs */
    bool only_binds;                    /* and does nothing else */
    bool takes_assignments;             /* NAME=value, after its options */
    bool is_jobvet;
};

/* The wrapper with this file name, or NULL. */
const struct wrapper *wrapper_named(const char *name);

/* One program of a command line, with the words that it reads itself. */
struct invocation {
    const struct wrapper *wrapper; /* NULL for a launcher, and for words that are not understood */
    struct words *head;            /* "taskset", "flux run" */
    option_list options;
    struct words *operands; /* those before the next program, with any "--" */
};

typedef VEC(struct invocation) invocation_list;

struct invocation invocation_create(struct pool *pool);

/* Append its words as they now are. */
void invocation_add_words(const struct invocation *call, struct words *words);

/* Append the wrappers that start at words->at[at]. Returns the index of the word after them. */
size_t wrappers_parse(struct pool *pool, const struct words *words, size_t at,
                      invocation_list *wrappers);
