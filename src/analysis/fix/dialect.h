/* How each launcher is told where to put ranks. docs/placement.md says which of this has been run.
 */
#pragma once

#include "analysis/model/launches.h"

enum layout {
    LAYOUT_CORE,   /* a core for each rank */
    LAYOUT_CORES,  /* %T cores for each rank, which are %P CPUs */
    LAYOUT_THREAD, /* a hardware thread for each rank, where ranks outnumber cores */
    LAYOUT_NUMA,   /* ranks dealt out over NUMA nodes */
    LAYOUT_LISTED, /* one rank on each of the CPUs %L, which are in the cores %C */
    LAYOUT_UNBOUND,
    LAYOUTS,
};

/* The strings are lists for listed(). */
struct dialect {
    const char *name, *title;
    const char *example;           /* the launcher's command, for advice without a launch line */
    const char *flags;             /* options that take no value */
    const char *settings;          /* options that take a name and a value */
    const char *binding_options;   /* what a new layout replaces */
    const char *binding_variables; /* likewise, as variables or settings */
    const char *export_option;     /* passes a variable on to other nodes, if one is needed */
    const char *layouts[LAYOUTS];  /* options and NAME=value; NULL if it has no way */
};

/* The dialect of the launcher that started a process; "none" if none did. `line` may be NULL. */
const struct dialect *dialect_of(const struct process *process, const struct launch_line *line);
