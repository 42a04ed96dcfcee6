/* A meter samples one kind of thing into gauges. Adding one touches its file in record/meters/ and
 * the list in collector.c. */
#pragma once

#include "protocol/channel.h"
#include "record/job/job.h"
#include "record/metering/gauge.h"

/* It lasts as long as the meter. */
struct meter_setup {
    const struct sysroot *root; /* for the node's files; the job's own are always the live ones */
    struct job *job;
    struct gauges *gauges;
    struct channel *channel;
    bool no_perf, preloaded;
};

/* One line of `jobvet doctor`. */
struct ability {
    const char *title;
    /* Whether it works here. `detail` says what was found, or why not. */
    bool (*attempt)(struct pool *pool, const struct sysroot *root, struct error *detail);
    const char *remedy; /* with the exact setting to ask an administrator for */
};

struct meter {
    /* Called before the first sample, so it must be quick. Returns its state; or NULL if there is
     * nothing to measure, once it has told gauges_absent() why. */
    void *(*create)(const struct meter_setup *setup);
    /* The job's processes and threads have just been read. */
    void (*sample)(void *state);
    void (*destroy)(void *state);

    /* These may be NULL. */
    void (*read_message)(void *state, const struct message *message);   /* after the job has */
    void (*process_ends)(void *state, struct tracked_process *process); /* before it is freed */
    const struct ability *abilities;                                    /* ends with a NULL title */
};

/* Ends with NULL. */
extern const struct meter *const all_meters[];

/* The live system, or for tests the directory that JOBVET_SYSROOT names. */
struct sysroot meters_root(void);
