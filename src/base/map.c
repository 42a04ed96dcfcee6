#include "base/map.h"

#include <stdlib.h>

#include "base/text.h"

#include "base/alloc.h"

static size_t home_of(const struct map *map, int64_t key)
{
    return (size_t)((uint64_t)key * 0x9e3779b97f4a7c15U >> 32) & (map->room - 1);
}

static struct map_slot *find(const struct map *map, int64_t key)
{
    size_t index = home_of(map, key);
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->room - 1);
    return &map->slots[index];
}

void *map_get(const struct map *map, int64_t key)
{
    return map->room ? find(map, key)->value : NULL;
}

void map_put(struct map *map, int64_t key, void *value)
{
    if (map->count * 2 >= map->room) {
        struct map old = *map;
        map->room = old.room ? old.room * 2 : 8;
        map->slots = xcalloc(map->room, sizeof(struct map_slot));
        map_each (slot, &old)
            *find(map, slot->key) = *slot;
        free(old.slots);
    }
    struct map_slot *slot = find(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_remove(struct map *map, int64_t key)
{
    if (!map_get(map, key))
        return;
    size_t index = (size_t)(find(map, key) - map->slots);
    map->slots[index].value = NULL;
    map->count--;
    /* The rest of the run may have probed past the slot that is now free. */
    for (;;) {
        index = (index + 1) & (map->room - 1);
        struct map_slot moved = map->slots[index];
        if (!moved.value)
            return;
        map->slots[index].value = NULL;
        *find(map, moved.key) = moved;
    }
}

void map_clear(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

struct map_slot *map_next(const struct map *map, const struct map_slot *after)
{
    for (size_t i = after ? (size_t)(after - map->slots) + 1 : 0; i < map->room; i++)
        if (map->slots[i].value)
            return &map->slots[i];
    return NULL;
}

static void release(void *map)
{
    map_clear(map);
}

struct map *pool_own_map(struct pool *pool, struct map *map)
{
    return pool_own(pool, map, release);
}

struct map *pool_map(struct pool *pool)
{
    return pool_own_map(pool, pool_array(pool, 1, sizeof(struct map)));
}

void map_free_values(struct map *map)
{
    map_each (slot, map)
        free(slot->value);
    map_clear(map);
}

const char *map_intern(struct map *strings, struct pool *pool, const char *text)
{
    int64_t key = (int64_t)hash_text(0, text);
    if (text && !map_get(strings, key))
        map_put(strings, key, pool_copy(pool, text));
    return text ? map_get(strings, key) : NULL;
}
