#include "unit.h"

#include "record/directory.h"
#include "sources/counters/family.h"
#include "sources/counters/pmu.h"

static struct sysroot root;

static void describe(const char *unit, const char *file, const char *content)
{
    struct error error;
    const char *directory = pool_printf(pool, "%s/sys/bus/event_source/devices/%s", scratch, unit);
    root.prefix = scratch;
    assert_int_equal(make_directories(pool_printf(pool, "%s/format", directory), &error), 0);
    assert_int_equal(make_directories(pool_printf(pool, "%s/events", directory), &error), 0);
    FILE *out = fopen(pool_printf(pool, "%s/%s", directory, file), "w");
    assert_non_null(out);
    fprintf(out, "%s\n", content);
    fclose(out);
}

static const struct pmu *unit_with(const char *event_format)
{
    describe("box", "type", "7");
    describe("box", "format/event", event_format);
    return pmus_named(pool, &root, "box").list.at;
}

TEST(values_are_packed_bit_by_bit_into_split_ranges)
{
    const struct pmu *pmu = unit_with("config:0-7,32-35,59-60");
    struct encoding encoding = {0};
    describe("box", "format/edge", "config2:63");
    assert_true(pmu_encode(pmu, "event=0x2abc,edge,config1=5", &encoding));
    assert_int_equal(encoding.config[0], UINT64_C(0x1000000a000000bc));
    assert_int_equal(encoding.config[1], 5);
    assert_int_equal(encoding.config[2], UINT64_C(1) << 63);
}

TEST(what_does_not_fit_is_refused_rather_than_cut)
{
    const char *const terms[] = {"event=0x100", "umask=1", "event=?", "event=", ""};
    const char *const formats[] = {
        "",          "config",      "config:",    "config:7-0", "config:0-64",
        "config:0,", "config9:0-7", "config:0-7x"};
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        assert_false(pmu_encode(unit_with("config:0-7"), terms[i], &(struct encoding){0}));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_false(pmu_encode(unit_with(formats[i]), "event=1", &(struct encoding){0}));
}

TEST(a_named_event_has_the_kernels_scale)
{
    const struct pmu *pmu = unit_with("config:0-7");
    struct encoding encoding;
    describe("box", "events/energy", "event=0x02");
    describe("box", "events/energy.scale", "2.5e-10");
    assert_true(pmu_encode_named(pmu, "power energy", &encoding));
    assert_true(encoding.config[0] == 2 && encoding.scale == 2.5e-10);
    assert_false(pmu_encode_named(pmu, "power", &encoding));
}

TEST(boxes_are_found_whatever_their_numbers)
{
    const char *const names[] = {"imc", "imc_0", "imc_11", "imc_free_running_0", "imcx"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        describe(names[i], "type", "7");
    assert_int_equal(pmus_named(pool, &root, "imc").list.count, 3);
}

TEST(the_cpu_says_of_itself_what_the_kernel_says)
{
    struct cpu_id asked = cpu_identify(&live_system);
    struct cpu_id read = cpu_identify(&(struct sysroot){"/."});
    assert_string_equal(asked.vendor, read.vendor);
    assert_int_equal(asked.family, read.family);
    assert_int_equal(asked.model, read.model);
}

TEST(amds_models_go_by_the_kernels_ranges)
{
    assert_string_equal(family_of(&(struct cpu_id){"AuthenticAMD", 0x19, 0x30})->name, "Zen 3");
    assert_string_equal(family_of(&(struct cpu_id){"AuthenticAMD", 0x19, 0xa0})->name, "Zen 4");
    assert_null(family_of(&(struct cpu_id){"AuthenticAMD", 0x1a, 0x50}));
    assert_null(family_of(&(struct cpu_id){"HygonGenuine", 0x19, 0x01}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(values_are_packed_bit_by_bit_into_split_ranges),
        CASE(what_does_not_fit_is_refused_rather_than_cut),
        CASE(a_named_event_has_the_kernels_scale),
        CASE(boxes_are_found_whatever_their_numbers),
        CASE(the_cpu_says_of_itself_what_the_kernel_says),
        CASE(amds_models_go_by_the_kernels_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
