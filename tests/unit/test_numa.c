#include "unit.h"

#include <string.h>

#include "sources/numa.h"

static struct memory_map map;

static void parse(const char *text)
{
    memory_map_parse(pool_copy(pool, text), &map);
}

TEST(libraries_and_shared_segments_are_not_a_processs_own)
{
    parse("7f00 default file=/usr/lib/libc.so.6 mapped=300 mapmax=40 N1=300 kernelpagesize_kB=4\n"
          "7f10 default file=/usr/lib/libbig.so anon=1 dirty=1 mapped=90 N0=1 N1=89 "
          "kernelpagesize_kB=4\n"
          "7f20 default file=/dev/shm/segment dirty=64 mapmax=2 N1=64 kernelpagesize_kB=4\n"
          "7f30 default heap anon=10 dirty=10 N0=10 kernelpagesize_kB=4\n"
          "7f40 default");
    assert_true(map.nodes == 1 && map.placed_bytes[0] == 40960 && map.placed_bytes[1] == 0);
}

TEST(each_line_has_its_own_page_size)
{
    parse("2aa0 bind:1 file=/anon_hugepage\\040(deleted) huge anon=3 dirty=3 N1=3 "
          "kernelpagesize_kB=1048576\n"
          "7f30 default stack anon=2 dirty=2 N0=1 N17=1 kernelpagesize_kB=64");
    assert_true(map.placed_bytes[1] == INT64_C(3) << 30 && map.placed_bytes[17] == 65536);
    assert_string_equal(map.policy, "bind:1");
}

TEST(a_policy_may_hold_a_blank)
{
    parse("7f00 weighted interleave:0-1 anon=4 dirty=4 N0=3 N1=1 kernelpagesize_kB=4");
    assert_string_equal(map.policy, "weighted interleave:0-1");
    assert_true(map.interleaved_bytes[0] == 12288 && map.placed_bytes[0] == 0);
    parse("7f00 prefer (many)=static:0-1 anon=4 dirty=4 N0=4 kernelpagesize_kB=4");
    assert_string_equal(map.policy, "prefer (many)=static:0-1");
}

TEST(a_files_name_and_a_node_past_the_limit_are_not_counted)
{
    parse("7f00 default file=/tmp/x\\040N1\\0759\\040anon\\0759 mapped=9 N1=9 kernelpagesize_kB=4\n"
          "7f10 default anon=5 N1024=4 N-1=4 N0=1 kernelpagesize_kB=4");
    assert_true(map.nodes == 1 && map.placed_bytes[0] == 4096);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(libraries_and_shared_segments_are_not_a_processs_own),
        CASE(each_line_has_its_own_page_size),
        CASE(a_policy_may_hold_a_blank),
        CASE(a_files_name_and_a_node_past_the_limit_are_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
