/* One owner for many allocations that all end together. */
#pragma once

#include "base/alloc.h"

struct pool;

struct pool *pool_create(void);
void pool_destroy(struct pool *pool);

/* Hand `memory` over, to be released with `release`. Returns `memory`, which may be NULL. */
void *pool_own(struct pool *pool, void *memory, void (*release)(void *));

/* The same for memory from malloc(). */
void *pool_take(struct pool *pool, void *memory);

/* Zeroed memory. */
void *pool_array(struct pool *pool, size_t count, size_t size) __attribute__((returns_nonnull));
char *pool_printf(struct pool *pool, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull));

/* NULL for NULL. */
char *pool_copy(struct pool *pool, const char *text);

/* vec_add() for an array that the pool owns. */
#define pool_add(pool, vec)                                                                        \
    ((vec)->at =                                                                                   \
         pool_grow(pool, (vec)->at, (vec)->count, &(vec)->room, sizeof(__typeof__(*(vec)->at))),   \
     &(vec)->at[(vec)->count++])

void *pool_grow(struct pool *pool, void *at, size_t count, size_t *room, size_t size)
    __attribute__((returns_nonnull));
