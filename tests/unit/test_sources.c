#include "unit.h"

#include <string.h>

#include "record/directory.h"
#include "sources/cgroup.h"
#include "sources/cputime.h"
#include "sources/launcher.h"
#include "sources/memory.h"
#include "sources/task.h"

static void put_file(const char *path, const char *text)
{
    char *full = pool_printf(pool, "%s%s", scratch, path);
    assert_int_equal(
        make_directories(pool_printf(pool, "%.*s", (int)(strrchr(full, '/') - full), full),
                         &(struct error){0}),
        0);
    FILE *file = fopen(full, "w");
    fputs(text, file);
    fclose(file);
}

static struct identity identity_of(const char *variables)
{
    struct words *words = pool_words(pool);
    words_add_split(words, variables, " ");
    return launcher_identity(words);
}

TEST(a_name_may_look_like_the_fields_after_it)
{
    struct task_stat stat;
    assert_true(task_stat_parse("17484 (a) R 1\n(b) S 77 1 1 0 -1 0 0 0 0 0 150 50 7 3 20 0 4 0 "
                                "999 0 0 18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 383 0",
                                &stat));
    assert_string_equal(stat.name, "a) R 1\n(b");
    assert_true(stat.state == 'S' && stat.parent == 77 && stat.threads == 4 && stat.cpu == 383 &&
                stat.start_ticks == 999);
    assert_true(stat.cpu_ns == 2000000000 && stat.children_cpu_ns == 100000000);
    assert_false(task_stat_parse("1 (cut) S 1 2 3", &stat));
}

TEST(zeroes_in_schedstat_are_no_measurement)
{
    int64_t run_ns;
    int64_t wait_ns;
    assert_false(schedstat_parse("0 0 0\n", &run_ns, &wait_ns));
    assert_true(schedstat_parse("5 0 1\n", &run_ns, &wait_ns));
}

TEST(cpus_are_keyed_by_number_when_one_is_offline)
{
    const char *cursor = "cpu  9 9 9 9\ncpu0 1 1 1 1 1 1 1 1\ncpu2 10 1 20 30 4 2 3 5 0 0\nintr 7";
    struct cpu_time time;
    assert_true(cpu_time_next(&cursor, &time) && cpu_time_next(&cursor, &time));
    assert_true(time.cpu == 2 && time.user_ms == 110 && time.system_ms == 250 &&
                time.idle_ms == 340 && time.steal_ms == 50);
    assert_false(cpu_time_next(&cursor, &time));
}

TEST(the_innermost_launcher_gives_the_rank)
{
    assert_int_equal(
        identity_of("SLURM_PROCID=1 SLURM_STEP_ID=0 OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_SIZE=16")
            .rank,
        9);
    assert_int_equal(
        identity_of("SLURM_PROCID=1 SLURM_STEP_ID=0 PMI_RANK=5 MPI_LOCALRANKID=1").rank, 5);
    assert_string_equal(identity_of("SLURM_PROCID=1 SLURM_STEP_ID=0 PMI_RANK=1").launcher, "slurm");
    assert_string_equal(identity_of("PALS_APID=a PALS_RANKID=3 PMI_RANK=3").launcher, "pals");
    assert_int_equal(
        identity_of("FLUX_JOB_ID=f FLUX_TASK_RANK=2 RANK=6 TORCHELASTIC_RUN_ID=none").rank, 6);
    assert_int_equal(
        identity_of(
            "SLURM_PROCID=9 SLURM_STEP_ID=2 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3")
            .local_size,
        3);
}

TEST(a_batch_script_and_a_bare_rank_variable_are_no_ranks)
{
    assert_null(identity_of("SLURM_PROCID=0 SLURM_JOB_ID=5").launcher);
    assert_null(identity_of("SLURM_PROCID=0 SLURM_STEP_ID=4294967290").launcher);
    assert_null(identity_of("RANK=3 WORLD_SIZE=4").launcher);
}

static void check_cgroup(const char *membership, int64_t throttled_ns)
{
    struct sysroot root = {scratch};
    struct cgroup cgroup;
    struct throttling throttling;
    cgroup_find(&root, membership, &cgroup);
    assert_true(cgroup.quota_us == 25000 && cgroup.period_us == 100000);
    assert_owned(cgroup_cpus(&root, &cgroup), "2-3");
    assert_true(cgroup_throttling(&root, &cgroup, &throttling));
    assert_true(throttling.periods == 16 && throttling.throttled_periods == 15 &&
                throttling.throttled_ns == throttled_ns);
    cgroup_clear(&cgroup);
}

TEST(limits_on_an_ancestor_are_found_in_version_2)
{
    put_file("/proc/self/mountinfo",
             "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n");
    put_file("/sys/fs/cgroup/job/task/cpu.max", "max 100000\n");
    put_file("/sys/fs/cgroup/job/cpu.max", "25000 100000\n");
    put_file("/sys/fs/cgroup/job/cpu.stat", "nr_periods 16\nnr_throttled 15\nthrottled_usec 839\n");
    put_file("/sys/fs/cgroup/job/cpuset.cpus.effective", "2-3\n");
    check_cgroup("0::/job/task", 839000);
}

TEST(a_containers_own_group_is_found_in_version_1)
{
    put_file("/proc/self/mountinfo", "1 0 0:1 /box /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n2 0 "
                                     "0:2 /box /cg/set rw - cgroup cgroup rw,cpuset\n"
                                     "3 0 0:3 / /cg/unified rw - cgroup2 cgroup2 rw\n");
    put_file("/cg/cpu/cpu.cfs_quota_us", "25000\n");
    put_file("/cg/cpu/cpu.cfs_period_us", "100000\n");
    put_file("/cg/cpu/cpu.stat", "nr_periods 16\nnr_throttled 15\nthrottled_time 839\n");
    put_file("/cg/set/cpuset.effective_cpus", "2-3\n");
    check_cgroup("3:cpuset:/box\n2:cpu,cpuacct:/box\n0::/", 839);
}

static void check_memory(const char *membership)
{
    struct sysroot root = {scratch};
    struct memory_cgroup cgroup = memory_cgroup_find(&root, membership);
    struct cgroup_memory memory = memory_cgroup_read(&root, &cgroup);
    assert_true(cgroup.limit_bytes == 4096 && memory.used_bytes == 4000);
    assert_true(memory.needed_bytes == 1200 && memory.swap_bytes == 7 && memory.oom_kills == 2);
    memory_cgroup_clear(&cgroup);
}

TEST(the_jobs_memory_limit_is_found_above_its_task_in_version_2)
{
    put_file("/proc/self/mountinfo", "35 24 0:30 / /cg rw - cgroup2 cgroup2 rw\n");
    put_file("/cg/job/task/memory.max", "max\n");
    put_file("/cg/job/task/memory.current", "1\n");
    put_file("/cg/job/memory.max", "4096\n");
    put_file("/cg/job/memory.current", "4000\n");
    put_file("/cg/job/memory.swap.current", "7\n");
    put_file("/cg/job/memory.events", "oom 9\noom_kill 2\n");
    put_file("/cg/job/memory.stat", "anon 1000\nfile 3000\nshmem 200\nanon_thp 5\n");
    check_memory("0::/job/task");
}

TEST(the_jobs_memory_limit_is_found_above_its_task_in_version_1)
{
    put_file("/proc/self/mountinfo", "1 0 0:1 / /cg rw - cgroup cgroup rw,memory\n");
    put_file("/cg/job/task/memory.limit_in_bytes", "9223372036854771712\n");
    put_file("/cg/job/task/memory.usage_in_bytes", "1\n");
    put_file("/cg/job/task/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n");
    put_file("/cg/job/memory.limit_in_bytes", "4096\n");
    put_file("/cg/job/memory.usage_in_bytes", "4000\n");
    put_file("/cg/job/memory.stat", "rss 1\ntotal_rss 1000\ntotal_shmem 200\ntotal_swap 7\n");
    check_memory("4:memory:/job/task");
}

TEST(shared_memory_is_used_and_not_cache)
{
    struct node_memory memory =
        node_memory_parse("MemTotal: 100 kB\nMemAvailable: 60 kB\nCached: 50 kB\nShmem: 30 kB\n");
    assert_true(memory.used_bytes == 40960 && memory.cache_bytes == 20480);
    assert_true(memory.buffer_bytes == -1 && memory.swap_used_bytes == -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_name_may_look_like_the_fields_after_it),
        CASE(zeroes_in_schedstat_are_no_measurement),
        CASE(cpus_are_keyed_by_number_when_one_is_offline),
        CASE(the_innermost_launcher_gives_the_rank),
        CASE(a_batch_script_and_a_bare_rank_variable_are_no_ranks),
        CASE(limits_on_an_ancestor_are_found_in_version_2),
        CASE(the_jobs_memory_limit_is_found_above_its_task_in_version_2),
        CASE(the_jobs_memory_limit_is_found_above_its_task_in_version_1),
        CASE(shared_memory_is_used_and_not_cache),
        CASE(a_containers_own_group_is_found_in_version_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
