#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

struct owned {
    void *memory;
    void (*release)(void *);
};

struct pool {
    VEC(struct owned) owned;
};

struct pool *pool_create(void)
{
    return xcalloc(1, sizeof(struct pool));
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    for (size_t i = pool->owned.count; i-- > 0;)
        pool->owned.at[i].release(pool->owned.at[i].memory);
    free(pool->owned.at);
    free(pool);
}

void *pool_own(struct pool *pool, void *memory, void (*release)(void *))
{
    if (memory)
        *vec_add(&pool->owned) = (struct owned){memory, release};
    return memory;
}

void *pool_take(struct pool *pool, void *memory)
{
    return pool_own(pool, memory, free);
}

void *pool_array(struct pool *pool, size_t count, size_t size)
{
    return pool_take(pool, xcalloc(count, size));
}

char *pool_printf(struct pool *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return pool_take(pool, text);
}

char *pool_copy(struct pool *pool, const char *text)
{
    return text ? pool_take(pool, xstrdup(text)) : NULL;
}

void *pool_grow(struct pool *pool, void *at, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return at;
    *room = count ? count * 2 : 4;
    void *grown = pool_array(pool, *room, size);
    if (count)
        memcpy(grown, at, count * size);
    return grown;
}
