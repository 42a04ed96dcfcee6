/* A hash table from integers to pointers, which it does not own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/pool.h"

struct map_slot {
    int64_t key;
    void *value; /* NULL in a free slot */
};

/* All zeroes is the empty map. */
struct map {
    struct map_slot *slots;
    size_t room;
    size_t count;
};

/* NULL if absent. */
void *map_get(const struct map *map, int64_t key);

/* `value` must not be NULL. */
void map_put(struct map *map, int64_t key, void *value);
void map_remove(struct map *map, int64_t key);
void map_clear(struct map *map);

/* The same for a map whose values are to be free()d. */
void map_free_values(struct map *map);

/* The one copy of `text` in a map of strings, made in `pool` if it is new. NULL for NULL. */
const char *map_intern(struct map *strings, struct pool *pool, const char *text);

/* Have the pool clear a map, which must live as long as it does. Returns the map. */
struct map *pool_own_map(struct pool *pool, struct map *map);

/* An empty map that the pool owns. */
struct map *pool_map(struct pool *pool);

/* Visit each used slot. The loop must not add or remove keys. */
#define map_each(slot, map)                                                                        \
    for (struct map_slot *slot = map_next(map, NULL); slot; (slot) = map_next(map, slot))

struct map_slot *map_next(const struct map *map, const struct map_slot *after);
