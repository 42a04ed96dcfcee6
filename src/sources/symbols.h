/* From an address in a program or library to its function, file and line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each string is NULL if unknown, and for the caller to free. */
struct source_place {
    char *symbol;
    char *file;
    int line;
};

/* Look up the call whose return address lies `offset` bytes past the object's load address. */
struct source_place symbols_find_call(const char *object, uint64_t offset);

/* Let go of the object that was read last, whose debug information may be large. */
void symbols_release(void);

/* Whether this build has libdw. Without it nothing is ever found. */
bool symbols_available(void);
