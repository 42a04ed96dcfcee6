/* Xeons, from Haswell to Granite Rapids. The codes are those of Intel's perfmon tables. */
#include "sources/counters/family.h"

/* clang-format off */

/* FP_ARITH_INST_RETIRED counts instructions, and a fused multiply-add as two. */
#define SCALAR(mask, kind) \
    {.code = 0xc7, .umask = (mask), .yields = {{FLOPS, 1}, {kind, 1}}}
#define VECTOR(mask, kind, lanes) \
    {.code = 0xc7, .umask = (mask), .yields = {{FLOPS, lanes}, {kind, lanes}, {VECTOR_FLOPS, lanes}}}

static const struct event_group doubles_256 = {.topic = TOPIC_FLOPS, .events = {
    SCALAR(0x01, DOUBLE_FLOPS), VECTOR(0x04, DOUBLE_FLOPS, 2), VECTOR(0x10, DOUBLE_FLOPS, 4)}};
static const struct event_group singles_256 = {.topic = TOPIC_FLOPS, .events = {
    SCALAR(0x02, SINGLE_FLOPS), VECTOR(0x08, SINGLE_FLOPS, 4), VECTOR(0x20, SINGLE_FLOPS, 8)}};
static const struct event_group doubles_512 = {.topic = TOPIC_FLOPS, .events = {
    SCALAR(0x01, DOUBLE_FLOPS), VECTOR(0x04, DOUBLE_FLOPS, 2), VECTOR(0x10, DOUBLE_FLOPS, 4),
    VECTOR(0x40, DOUBLE_FLOPS, 8)}};
static const struct event_group singles_512 = {.topic = TOPIC_FLOPS, .events = {
    SCALAR(0x02, SINGLE_FLOPS), VECTOR(0x08, SINGLE_FLOPS, 4), VECTOR(0x20, SINGLE_FLOPS, 8),
    VECTOR(0x80, SINGLE_FLOPS, 16)}};

/* L2_RQSTS.MISS, or from Ice Lake L2_LINES_IN.ALL; and LONGEST_LAT_CACHE.MISS */
#define CACHES(event, mask) {.topic = TOPIC_CACHES, .events = { \
    {.code = (event), .umask = (mask), .yields = {{L2_MISSES, 1}}}, \
    {.code = 0x2e, .umask = 0x41, .yields = {{L3_MISSES, 1}}}}}

static const struct event_group caches_hsx = CACHES(0x24, 0x3f);
static const struct event_group caches_icx = CACHES(0xf1, 0x1f);
static const struct event_group caches_spr = CACHES(0x25, 0x1f);

/* Offcore responses to all reads into L1 and L2. "Local" is the whole socket, also where it is
 * split into sub-NUMA clusters. */
#define OFFCORE(first, second, local, remote) {.topic = TOPIC_DRAM, .events = { \
    {.code = (first), .umask = 0x01, .terms = "offcore_rsp=" #local, \
     .yields = {{LOCAL_READ_BYTES, LINE_BYTES}}}, \
    {.code = (second), .umask = 0x01, .terms = "offcore_rsp=" #remote, \
     .yields = {{REMOTE_READ_BYTES, LINE_BYTES}}}}}

static const struct event_group dram_hsx = OFFCORE(0xb7, 0xbb, 0x6004007f7, 0x63f8007f7);
static const struct event_group dram_bdx = OFFCORE(0xb7, 0xbb, 0x6040007f7, 0x63bc007f7);
static const struct event_group dram_skx = OFFCORE(0xb7, 0xbb, 0x3f840007f7, 0x3fb80007f7);
static const struct event_group dram_icx = OFFCORE(0xb7, 0xbb, 0x70c000477, 0x730000477);
static const struct event_group dram_spr = OFFCORE(0x2a, 0x2b, 0x70c004477, 0x730004477);

/* A channel moves 8 bytes twice in each cycle of the DRAM clock. Granite Rapids has two
 * sub-channels, and counts a clock of a quarter of the data rate. */
#define CAS(event, mask, kind) \
    {.code = (event), .umask = (mask), .yields = {{MEMORY_BYTES, LINE_BYTES}, {kind, LINE_BYTES}}}
#define DRAM_CLOCK(event, mask, bytes) \
    {.code = (event), .umask = (mask), .yields = {{MEMORY_CAPACITY_BYTES, bytes}}, .optional = true}

static const struct event_group memory_hsx = {.topic = TOPIC_MEMORY, .unit = "uncore_imc", .events = {
    CAS(0x04, 0x03, MEMORY_READ_BYTES), CAS(0x04, 0x0c, MEMORY_WRITE_BYTES), DRAM_CLOCK(0, 0, 16)}};
static const struct event_group memory_icx = {.topic = TOPIC_MEMORY, .unit = "uncore_imc", .events = {
    CAS(0x04, 0x0f, MEMORY_READ_BYTES), CAS(0x04, 0x30, MEMORY_WRITE_BYTES), DRAM_CLOCK(0, 0, 16)}};
static const struct event_group memory_spr = {.topic = TOPIC_MEMORY, .unit = "uncore_imc", .events = {
    CAS(0x05, 0xcf, MEMORY_READ_BYTES), CAS(0x05, 0xf0, MEMORY_WRITE_BYTES), DRAM_CLOCK(1, 1, 16)}};
static const struct event_group reads_gnr = {.topic = TOPIC_MEMORY, .unit = "uncore_imc", .events = {
    CAS(0x05, 0xcf, MEMORY_READ_BYTES), CAS(0x06, 0xcf, MEMORY_READ_BYTES), DRAM_CLOCK(1, 1, 32)}};
static const struct event_group writes_gnr = {.topic = TOPIC_MEMORY, .unit = "uncore_imc", .events = {
    CAS(0x05, 0xf0, MEMORY_WRITE_BYTES), CAS(0x06, 0xf0, MEMORY_WRITE_BYTES)}};

/* REQUESTS.READS_LOCAL and READS_REMOTE of the home agents */
#define REQUESTS(box, event) {.topic = TOPIC_REQUESTS, .unit = (box), .events = { \
    {.code = (event), .umask = 0x01, .yields = {{LOCAL_REQUESTS, 1}}}, \
    {.code = (event), .umask = 0x02, .yields = {{REMOTE_REQUESTS, 1}}}}}

static const struct event_group requests_ha = REQUESTS("uncore_ha", 0x01);
static const struct event_group requests_cha = REQUESTS("uncore_cha", 0x50);

/* 0xff is the kernel's code for a box's fixed counter. */
static const struct event_group clock_ubox = {.topic = TOPIC_UNCORE, .unit = "uncore_ubox", .events = {
    {.code = 0xff, .yields = {{UNCORE_CYCLES, 1}}}}};
static const struct event_group clock_cha = {.topic = TOPIC_UNCORE, .unit = "uncore_cha_0", .events = {
    {.code = 0x01, .yields = {{UNCORE_CYCLES, 1}}}}};

/* QPI sends one flit of 8 bytes in each tick. */
static const struct event_group qpi_out = {.topic = TOPIC_LINK, .unit = "uncore_qpi", .link = "qpi", .events = {
    {.code = 0x00, .umask = 0x02, .yields = {{LINK_OUT_BYTES, 8}, {LINK_WIRE_BYTES, 8}}},
    {.code = 0x00, .umask = 0x04, .yields = {{LINK_NON_DATA_BYTES, 8}, {LINK_WIRE_BYTES, 8}}},
    {.code = 0x14, .yields = {{LINK_CAPACITY_BYTES, 8}}}}};
static const struct event_group qpi_in = {.topic = TOPIC_LINK, .unit = "uncore_qpi", .link = "qpi", .events = {
    {.code = 0x102, .umask = 0x08, .yields = {{LINK_IN_BYTES, 8}}},
    {.code = 0x103, .umask = 0x04, .yields = {{LINK_IN_BYTES, 8}}}}};

/* UPI counts slots: three to a flit of 172 bits, and nine to a cache line. It sends five flits in
 * six ticks. */
#define FLIT_BYTES (172.0 / 8)
#define SLOT_PAYLOAD (LINE_BYTES / 9.0)

static const struct event_group upi = {.topic = TOPIC_LINK, .unit = "uncore_upi", .link = "upi", .events = {
    {.code = 0x02, .umask = 0x0f,
     .yields = {{LINK_OUT_BYTES, SLOT_PAYLOAD}, {LINK_WIRE_BYTES, FLIT_BYTES / 3}}},
    {.code = 0x02, .umask = 0x97,
     .yields = {{LINK_NON_DATA_BYTES, FLIT_BYTES / 3}, {LINK_WIRE_BYTES, FLIT_BYTES / 3}}},
    {.code = 0x03, .umask = 0x0f, .yields = {{LINK_IN_BYTES, SLOT_PAYLOAD}}},
    {.code = 0x01, .yields = {{LINK_CAPACITY_BYTES, FLIT_BYTES * 5 / 6}}}}};

const struct cpu_family intel_families[] = {
    {"Haswell", "GenuineIntel", 6, {{0x3f, 0x3f}},
     {&caches_hsx, &dram_hsx, &memory_hsx, &requests_ha, &clock_ubox, &qpi_out, &qpi_in}},
    {"Broadwell", "GenuineIntel", 6, {{0x4f, 0x4f}},
     {&doubles_256, &singles_256, &caches_hsx, &dram_bdx, &memory_hsx, &requests_ha, &clock_ubox,
      &qpi_out, &qpi_in}},
    {"Skylake or Cascade Lake", "GenuineIntel", 6, {{0x55, 0x55}},
     {&doubles_512, &singles_512, &caches_hsx, &dram_skx, &memory_hsx, &requests_cha,
      &clock_ubox, &upi}},
    {"Ice Lake", "GenuineIntel", 6, {{0x6a, 0x6a}, {0x6c, 0x6c}},
     {&doubles_512, &singles_512, &caches_icx, &dram_icx, &memory_icx, &requests_cha,
      &clock_ubox, &upi}},
    {"Sapphire or Emerald Rapids", "GenuineIntel", 6, {{0x8f, 0x8f}, {0xcf, 0xcf}},
     {&doubles_512, &singles_512, &caches_spr, &dram_spr, &memory_spr, &requests_cha,
      &clock_cha, &upi}},
    {"Granite Rapids", "GenuineIntel", 6, {{0xad, 0xae}},
     {&doubles_512, &singles_512, &caches_spr, &dram_spr, &reads_gnr, &writes_gnr,
      &requests_cha, &clock_cha, &upi}},
    {0},
};
