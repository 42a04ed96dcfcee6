/* Zen 2 to Zen 5. The model ranges are those by which the kernel tells the generations apart. */
#include "sources/counters/family.h"

/* clang-format off */

/* Event 3 counts operations, and takes a pair of the six counters, which the kernel arranges. From
 * Zen 5, the top three bits of its mask choose the kind of number. */
static const struct event_group flops_zen2 = {.topic = TOPIC_FLOPS, .events = {
    {.code = 0x03, .umask = 0x0f, .yields = {{FLOPS, 1}}}}};
static const struct event_group flops_zen4 = {.topic = TOPIC_FLOPS, .events = {
    {.code = 0x03, .umask = 0x1f, .yields = {{FLOPS, 1}}}}};
static const struct event_group singles_zen5 = {.topic = TOPIC_FLOPS, .events = {
    {.code = 0x03, .umask = 0x4f, .yields = {{FLOPS, 1}, {SINGLE_FLOPS, 1}}},
    {.code = 0x03, .umask = 0x6f, .yields = {{FLOPS, 1}, {SINGLE_FLOPS, 1}, {VECTOR_FLOPS, 1}}}}};
static const struct event_group doubles_zen5 = {.topic = TOPIC_FLOPS, .events = {
    {.code = 0x03, .umask = 0x8f, .yields = {{FLOPS, 1}, {DOUBLE_FLOPS, 1}}},
    {.code = 0x03, .umask = 0xaf, .yields = {{FLOPS, 1}, {DOUBLE_FLOPS, 1}, {VECTOR_FLOPS, 1}}}}};

/* Fills of L1 from near and from far memory. Zen 2 counts those on demand and the two kinds of
 * prefetch apart. */
#define NEAR(event) {.code = (event), .umask = 0x08, .yields = {{LOCAL_READ_BYTES, LINE_BYTES}}}
#define FAR(event) {.code = (event), .umask = 0x40, .yields = {{REMOTE_READ_BYTES, LINE_BYTES}}}

static const struct event_group near_zen2 = {.topic = TOPIC_DRAM, .events = {
    NEAR(0x43), NEAR(0x5a), NEAR(0x59)}};
static const struct event_group far_zen2 = {.topic = TOPIC_DRAM, .events = {
    FAR(0x43), FAR(0x5a), FAR(0x59)}};
static const struct event_group dram_zen3 = {.topic = TOPIC_DRAM, .events = {NEAR(0x44), FAR(0x44)}};

/* L3's own counters cannot follow a thread, so its misses are the fills from beyond it. */
static const struct event_group caches_zen2 = {.topic = TOPIC_CACHES, .events = {
    {.code = 0x64, .umask = 0x09, .yields = {{L2_MISSES, 1}}}}};
static const struct event_group caches_zen3 = {.topic = TOPIC_CACHES, .events = {
    {.code = 0x64, .umask = 0x09, .yields = {{L2_MISSES, 1}}},
    {.code = 0x44, .umask = 0x5c, .yields = {{L3_MISSES, 1}}}}};

static const struct event_group memory_zen2 = {.topic = TOPIC_MEMORY, .unit = "amd_df", .copies = 8, .events = {
    {.code = 0x07, .umask = 0x38, .yields = {{MEMORY_BYTES, LINE_BYTES}}}}};

/* A channel moves 8 bytes twice in each cycle of its clock. */
static const struct event_group memory_zen4 = {.topic = TOPIC_MEMORY, .unit = "amd_umc", .events = {
    {.code = 0x0a, .terms = "rdwrmask=1",
     .yields = {{MEMORY_BYTES, LINE_BYTES}, {MEMORY_READ_BYTES, LINE_BYTES}}},
    {.code = 0x0a, .terms = "rdwrmask=2",
     .yields = {{MEMORY_BYTES, LINE_BYTES}, {MEMORY_WRITE_BYTES, LINE_BYTES}}},
    {.code = 0x00, .yields = {{MEMORY_CAPACITY_BYTES, 16}}, .optional = true}}};

static const struct event_group requests_zen4 = {.topic = TOPIC_REQUESTS, .unit = "amd_df", .copies = 12, .events = {
    {.code = 0x1f, .umask = 0x7fe, .yields = {{LOCAL_REQUESTS, 1}}},
    {.code = 0x1f, .umask = 0xbfe, .yields = {{REMOTE_REQUESTS, 1}}}}};

#define XGMI(links) .topic = TOPIC_LINK, .unit = "amd_df", .link = "xgmi", .copies = (links)

static const struct event_group xgmi_zen2 = {XGMI(4), .events = {
    {.code = 0x7c7, .umask = 0x02, .yields = {{LINK_OUT_BYTES, 32}}}}};
static const struct event_group xgmi_zen4 = {XGMI(8), .events = {
    {.code = 0xb5f, .umask = 0xf3e, .yields = {{LINK_OUT_BYTES, 64}}}}};
static const struct event_group xgmi_zen5 = {XGMI(6), .events = {
    {.code = 0xd5f, .umask = 0xf3e, .yields = {{LINK_OUT_BYTES, 64}}},
    {.code = 0xd5f, .umask = 0xf3f, .yields = {{LINK_IN_BYTES, 64}}}}};

const struct cpu_family amd_families[] = {
    {"Zen 2", "AuthenticAMD", 0x17, {{0x30, 0x4f}, {0x60, 0x7f}, {0x90, 0x91}, {0xa0, 0xaf}},
     {&flops_zen2, &near_zen2, &far_zen2, &caches_zen2, &memory_zen2, &xgmi_zen2}},
    {"Zen 3", "AuthenticAMD", 0x19, {{0x00, 0x0f}, {0x20, 0x5f}},
     {&flops_zen2, &dram_zen3, &caches_zen3, &memory_zen2, &xgmi_zen2}},
    {"Zen 4", "AuthenticAMD", 0x19, {{0x10, 0x1f}, {0x60, 0xaf}},
     {&flops_zen4, &dram_zen3, &caches_zen3, &memory_zen4, &requests_zen4, &xgmi_zen4}},
    {"Zen 5", "AuthenticAMD", 0x1a, {{0x00, 0x2f}, {0x40, 0x4f}, {0x60, 0x7f}, {0xd0, 0xd7}},
     {&doubles_zen5, &singles_zen5, &dram_zen3, &caches_zen3, &memory_zen4, &xgmi_zen5}},
    {0},
};
