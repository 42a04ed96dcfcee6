/* The program and the libraries that are loaded into the process. */
#pragma once

#include "probe/elf.h"

void *objects_find_next(const char *name);

/* The function that ours named `name` stands in front of, or NULL. `cache` remembers it. */
static inline void *objects_next(void **cache, const char *name)
{
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!function) {
        function = objects_find_next(name);
        __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    }
    return function;
}

/* The first definition of `name` in load order. Only for use while no library can be unloaded. */
void *objects_find(const char *name);

/* The same, but NULL if the loader might bind a reference to another definition: one of several
 * may be in a library that was opened with RTLD_LOCAL. */
void *objects_find_certain(const char *name);

/* The object that holds code at `address`, or NULL. */
const struct link_map *objects_at(const void *address);

/* Its file name without the directory; "" for the program itself. */
const char *objects_name_at(const void *address);

/* Report the objects that were loaded since the last call, and put the MPI wrappers into them. */
void objects_scan(void);
