/* cmocka, and a scratch directory for each test. */
#pragma once

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/pool.h"

static struct pool *pool;
static char *scratch;

static inline int set_up(void **state)
{
    (void)state;
    pool = pool_create();
    scratch = mkdtemp(pool_copy(pool, "/tmp/jobvet-unit-XXXXXX"));
    return !scratch;
}

static inline int remove_one(const char *path, const struct stat *status, int type,
                             struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int tear_down(void **state)
{
    (void)state;
    int result = nftw(scratch, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    pool_destroy(pool);
    return result;
}

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* Compare a string that the caller would have to free. */
#define assert_owned(actual, expected) assert_string_equal(pool_take(pool, actual), expected)
