/* The limits of links; and applying and reverting, on files in a scratch directory. */
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/audit/devices.h"
#include "record/directory.h"
#include "sources/settings/gather.h"
#include "tune/tune.h"
#include "unit.h"

#define SWAPPINESS "/proc/sys/vm/swappiness"
#define KSM "/sys/kernel/mm/ksm/run"
#define THP "/sys/kernel/mm/transparent_hugepage/enabled"

#define assert_near(actual, expected, slack) assert_true(fabs((actual) - (expected)) <= (slack))

/* From running pcie-bench's model, which has the specification's tables where we have a formula. */
TEST(pcie_limits_are_the_published_models)
{
    static const struct {
        double speed;
        int lanes;
        double raw, bound, write_128, write_256, write_512, read_256;
    } links[] = {
        {8, 8, 63.02, 57.6, 47.72, 52.92, 54.75, 53.69},
        {8, 16, 126.03, 115.2, 94.06, 103.95, 109.49, 105.46},
        {16, 8, 126.03, 115.2, 95.44, 105.85, 109.49, 107.38},
        {16, 16, 252.06, 230.5, 188.13, 207.91, 218.98, 210.92},
        {32, 16, 504.12, 460.9, 376.25, 415.82, 437.96, 421.84},
    };
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        struct pcie_limit limit = pcie_limit(links[i].speed, links[i].lanes, 256);
        assert_near(limit.raw, links[i].raw, 0.006);
        assert_near(limit.bound, links[i].bound, 0.06);
        assert_near(limit.write, links[i].write_256, 0.006);
        assert_near(limit.read, links[i].read_256, 0.006);
        assert_near(pcie_limit(links[i].speed, links[i].lanes, 128).write, links[i].write_128,
                    0.006);
        assert_near(pcie_limit(links[i].speed, links[i].lanes, 512).write, links[i].write_512,
                    0.006);
    }
    assert_near(pcie_limit(5, 4, 256).raw, 16, 1e-9);
}

TEST(roce_leaves_room_for_its_headers)
{
    static const int mtus[][2] = {{351, 0},     {352, 256},   {1500, 1024}, {2200, 2048},
                                  {4096, 2048}, {4191, 2048}, {4192, 4096}, {9000, 4096}};
    for (size_t i = 0; i < COUNT_OF(mtus); i++)
        assert_int_equal(roce_mtu(mtus[i][0]), mtus[i][1]);
}

static char *in_scratch(const char *path)
{
    return pool_printf(pool, "%s%s", scratch, path);
}

static void put(const char *path, const char *text)
{
    char *directory = in_scratch(path);
    *strrchr(directory, '/') = '\0';
    assert_int_equal(make_directories(directory, &(struct error){""}), 0);
    FILE *stream = fopen(in_scratch(path), "w");
    assert_non_null(stream);
    fprintf(stream, "%s\n", text);
    fclose(stream);
}

#define assert_holds(path, text) assert_owned(sysroot_read(&(struct sysroot){scratch}, path), text)

static struct error error;

/* Returns how many writes failed, or -1. */
static int tune(bool reverts, const char *id, const char *in_the_way)
{
    struct pool *own = pool_create();
    struct sysroot root = {scratch};
    struct journal *journal = journal_open(own, in_scratch("/journal"), &error);
    struct writes writes = {0};
    struct words *ids = pool_words(own);
    words_add_split(ids, id, " ");
    struct outcomes outcomes =
        audit_settings(own, gatherer_advance(gatherer_create(own, scratch, &error), INT64_MAX),
                       PROFILE_LATENCY, NULL);
    if (journal && in_the_way)
        mkdir(pool_printf(own, "%s%s", journal->path, in_the_way), 0700);
    int result = !journal  ? -1
                 : reverts ? tune_revert(journal, &root, &writes, &error)
                           : tune_apply(journal, &root, &outcomes, ids, &writes, &error);
    int failed = 0;
    vec_each (entry, &writes)
        failed += entry->state == WRITE_FAILED;
    pool_destroy(own);
    return result < 0 ? -1 : failed;
}

static void put_untuned(void)
{
    put(SWAPPINESS, "60");
    put(KSM, "1");
    put(THP, "[always] madvise never");
}

static struct words *journals(void)
{
    struct words *names = pool_words(pool);
    sysroot_list(&live_system, names, "%s/journal", scratch);
    if (names->count && same(names->at[0], ".lock"))
        words_remove(names, 0, 1);
    return names;
}

TEST(a_second_apply_keeps_the_first_old_values)
{
    put_untuned();
    assert_int_equal(tune(false, NULL, NULL), 0);
    assert_holds(SWAPPINESS, "10");
    assert_holds(THP, "[always] madvise never"); /* only a note */
    put(SWAPPINESS, "33");
    assert_int_equal(tune(false, "mem.swap mem.thp", NULL), 0);
    assert_holds(THP, "madvise");
    assert_int_equal(tune(true, NULL, NULL), 0);
    assert_holds(SWAPPINESS, "60");
    assert_holds(KSM, "1");
    assert_holds(THP, "always");
    assert_int_equal(journals()->count, 0);
}

TEST(nothing_is_written_unless_the_journal_is)
{
    put_untuned();
    assert_int_equal(tune(false, NULL, ".new"), -1);
    assert_non_null(strstr(error.text, "cannot write the journal"));
    assert_holds(SWAPPINESS, "60");
}

TEST(what_cannot_be_restored_stays_in_the_journal)
{
    put_untuned();
    assert_int_equal(tune(false, NULL, NULL), 0);
    unlink(in_scratch(KSM));
    assert_int_equal(symlink("/dev/null", in_scratch(KSM)), 0); /* takes a write, and forgets it */
    assert_int_equal(tune(true, NULL, NULL), 1);
    assert_holds(SWAPPINESS, "60");
    unlink(in_scratch(KSM));
    put(KSM, "0");
    put(SWAPPINESS, "5");
    assert_int_equal(tune(true, NULL, NULL), 0);
    assert_holds(KSM, "1");
    assert_holds(SWAPPINESS, "5");
}

static void save(const char *path, const char *value)
{
    struct pool *own = pool_create();
    struct journal *journal = journal_open(own, in_scratch("/journal"), &error);
    json_put(journal->saved, path, json_text(value));
    assert_int_equal(journal_save(journal, &error), 0);
    pool_destroy(own);
}

TEST(a_list_that_differs_by_cpu_0_is_written_and_a_padded_mask_is_not)
{
    put_untuned();
    put("/proc/irq/9/smp_affinity_list", "20");
    put("/proc/irq/default_smp_affinity", "00000000,00000003");
    save("/proc/irq/9/smp_affinity_list", "0,20");
    save("/proc/irq/default_smp_affinity", "3");
    assert_int_equal(tune(true, NULL, NULL), 0);
    assert_holds("/proc/irq/9/smp_affinity_list", "0,20");
    assert_holds("/proc/irq/default_smp_affinity", "00000000,00000003");
}

TEST(an_offline_cpus_setting_waits_in_the_journal_and_a_removed_devices_does_not)
{
    put_untuned();
    save(CPU_ROOT "/cpu1/cpuidle/state2/disable", "0");
    save("/proc/irq/9/smp_affinity_list", "0");
    assert_int_equal(tune(true, NULL, NULL), 1);
    put(CPU_ROOT "/cpu1/cpuidle/state2/disable", "1");
    assert_int_equal(tune(true, NULL, NULL), 0);
    assert_holds(CPU_ROOT "/cpu1/cpuidle/state2/disable", "0");
    assert_int_equal(journals()->count, 0);
}

TEST(what_other_users_can_lock_holds_nothing_up)
{
    put_untuned();
    save(KSM, "0");
    int fd = open(in_scratch("/journal"), O_RDONLY);
    assert_int_equal(flock(fd, LOCK_EX), 0);
    assert_int_equal(tune(true, NULL, NULL), 0);
    close(fd);
    struct stat status;
    assert_int_equal(stat(in_scratch("/journal/.lock"), &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

TEST(a_journal_that_is_damaged_busy_or_open_to_others_is_refused)
{
    put_untuned();
    assert_int_equal(tune(false, NULL, NULL), 0);
    put(pool_printf(pool, "/journal/%s", journals()->at[0]), "{\"/not/a/setting\": \"1\"}");
    assert_int_equal(tune(true, NULL, NULL), -1);
    assert_non_null(strstr(error.text, "damaged"));
    chmod(in_scratch("/journal"), 0777);
    assert_int_equal(tune(true, NULL, NULL), -1);
    assert_non_null(strstr(error.text, "others may write in"));
    chmod(in_scratch("/journal"), 0755);
    journal_open(pool, in_scratch("/journal"), &error);
    assert_int_equal(tune(true, NULL, NULL), -1);
    assert_non_null(strstr(error.text, "another jobvet tune"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(pcie_limits_are_the_published_models),
        CASE(roce_leaves_room_for_its_headers),
        CASE(a_second_apply_keeps_the_first_old_values),
        CASE(nothing_is_written_unless_the_journal_is),
        CASE(what_cannot_be_restored_stays_in_the_journal),
        CASE(a_list_that_differs_by_cpu_0_is_written_and_a_padded_mask_is_not),
        CASE(an_offline_cpus_setting_waits_in_the_journal_and_a_removed_devices_does_not),
        CASE(what_other_users_can_lock_holds_nothing_up),
        CASE(a_journal_that_is_damaged_busy_or_open_to_others_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
