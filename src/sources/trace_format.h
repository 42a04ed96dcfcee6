/* A tracepoint's `format` file, and the records that it describes. */
#pragma once

#include <stdbool.h>

#include "sources/history.h"

/* Ids and offsets vary between kernels. Each is negative if it is absent. */
struct trace_format {
    int64_t id;
    int64_t number_offset, name_offset;
    bool name_is_indirect;
};

struct payload {
    const char *at;
    int64_t size;
};

/* Find the id and two fields. Any of the three texts may be NULL. */
struct trace_format trace_format_parse(const char *text, const char *number_field,
                                       const char *name_field);

/* Set the episode's number and name, as far as the payload has them. */
void trace_format_decode(const struct trace_format *format, struct payload payload,
                         struct episode *episode);
