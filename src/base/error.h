/* The message that goes with a failure: it names the thing, the cause and the way out. */
#pragma once

#include "base/alloc.h"

struct error {
    char text[1024];
};

/* Returns -1, so that a failing function can end in `return error_set(...)`. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
