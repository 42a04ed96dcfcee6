/* Neoverse V2, and the memory controller that it has in NVIDIA's Grace. */
#include "sources/counters/family.h"

/* clang-format off */

/* FP_FIXED_OPS_SPEC and FP_SCALE_OPS_SPEC, which count speculative operations too. The second
 * counts for 128 bits of vector, and V2 has no more. */
static const struct event_group flops_v2 = {.topic = TOPIC_FLOPS, .events = {
    {.code = 0x80c1, .yields = {{FLOPS, 1}}},
    {.code = 0x80c0, .yields = {{FLOPS, 1}}}}};

/* L2D_CACHE_REFILL and LL_CACHE_MISS_RD */
static const struct event_group caches_v2 = {.topic = TOPIC_CACHES, .events = {
    {.code = 0x17, .yields = {{L2_MISSES, 1}}},
    {.code = 0x37, .yields = {{L3_MISSES, 1}}}}};

static const struct event_group memory_grace = {.topic = TOPIC_MEMORY, .unit = "nvidia_scf_pmu", .events = {
    {.named = "cmem_rd_data", .yields = {{MEMORY_BYTES, 32}, {MEMORY_READ_BYTES, 32}}},
    {.named = "cmem_wr_total_bytes", .yields = {{MEMORY_BYTES, 1}, {MEMORY_WRITE_BYTES, 1}}}}};

const struct cpu_family arm_families[] = {
    {"Neoverse V2", "arm", 0x41, {{0xd4f, 0xd4f}}, {&flops_v2, &caches_v2, &memory_grace}},
    {0},
};
