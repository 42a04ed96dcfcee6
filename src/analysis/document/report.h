/* From a recording to the document that every view shows: see docs/report-json.md. */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct report_options {
    const char *hosts;      /* a host list to give in detail, or NULL for the first ones */
    bool series;            /* add the metrics over time */
    int64_t from_ns, to_ns; /* judge only this span of each node's time; a `to_ns` of 0 is the end.
                               A negative `from_ns` counts back from the end. */
};

/* Nodes are read one at a time. NULL if nothing can be read; a node's file that cannot is named in
 * the document's notes. */
json_t *report_create(const char *directory, const struct report_options *options,
                      struct error *error);

/* What `jobvet noise` shows, from the report of its workload. */
json_t *noise_document(const json_t *report);
