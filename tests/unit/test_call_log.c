/* Reading a call log while its thread goes on. */
#include "unit.h"

#include "record/calls/call_log.h"
#include "store/tables.h"

static const struct timebase timebase = {.ns_per_tick = 1};

static void assert_one_call(const struct call_log *log, struct open_call open, int64_t ns)
{
    struct call_row row = log_call_row(log, FUNCTION_Barrier, open, &timebase);
    assert_int_equal(row.count, 1);
    assert_int_equal(row.total_ns, ns);
    row_clear(TABLE_CALLS, &row);
    int64_t values[MPI_VALUES] = {0};
    log_add_up(log, open, &timebase, values);
    assert_int_equal(values[MPI_CALLS], 1);
    assert_int_equal(values[MPI_NS], ns);
}

TEST(a_call_that_returns_while_it_is_read_counts_once)
{
    struct call_log *log = pool_array(pool, 1, sizeof(*log));
    log->function = FUNCTION_Barrier;
    log->entered = 1000;
    struct open_call open = log_open_call(log, &timebase, 1400);
    assert_one_call(log, open, 400);

    log->function = NO_FUNCTION;
    log->totals[FUNCTION_Barrier] = (struct call_totals){.count = 1, .ticks = 500};
    assert_one_call(log, open, 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_call_that_returns_while_it_is_read_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
