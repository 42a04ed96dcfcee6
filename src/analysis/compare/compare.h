/* What changed between two runs: see docs/compare.md. */
#pragma once

#include "base/json.h"

/* From two reports to the document of `jobvet compare`. */
json_t *compare_reports(const json_t *before, const json_t *after);

/* One side of how a run was set up. */
struct aspect {
    const char *key;
    /* Add to `facts`, with fact_add(). Returns NULL, or why the recording does not say. */
    const char *(*describe)(struct pool *pool, const json_t *report, json_t *facts);
    /* Whether a fact that one run lacks was merely not seen there. */
    bool needs_both;
};

/* setup.c. Ends with a NULL key. Aspects with the same key are neighbours. */
extern const struct aspect aspects[];

/* A fact has a set of values, since ranks and nodes may differ. NULL adds nothing. */
void fact_add(json_t *facts, const char *name, const char *value);
