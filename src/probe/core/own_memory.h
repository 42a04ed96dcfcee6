/* The memory that the probe has added to the process. It must not count against the program's limit
 * on locked memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct own_memory {
    uintptr_t start, end;
    const struct own_memory *next;
};

/* Note a mapping for good, in `entry`, and unlock it in case mlockall() is in force. */
void own_memory_add(struct own_memory *entry, const void *start, size_t size);

/* Around the making of a mapping and its own_memory_add(), in between which the list is wrong. */
void own_memory_begin_change(void);
void own_memory_end_change(void);

/* Wait a while for other threads to end their changes. Returns how many have ever begun. */
unsigned own_memory_await_changes(void);

/* The first of the list, or NULL. */
const struct own_memory *own_memory_list(void);
