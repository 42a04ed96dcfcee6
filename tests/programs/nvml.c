/* A stand-in for libnvidia-ml.so.1 with three GPUs, of which the last may not be opened. It goes by
 * files in the working directory of the test, which NVML_STAND_IN names:
 *   gpuN     the pids on GPU N, which is busy while there are any
 *   record   the size of a process's record, if it is not 24
 *   reasons  the bits that say why clocks are held down
 *   status   what nvmlInit_v2() returns
 *   mig      if it is there, utilisation and processes' memory are not supported
 *   hang     if it is there, queries do not return
 * Each pass over the GPUs appends a byte to "passes". */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, NOT_SUPPORTED = 3, NO_PERMISSION, TOO_SMALL = 7, WRONG_VERSION = 25, MOST_PIDS = 200 };

#define MIB (UINT64_C(1) << 20)

static FILE *open_file(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/%s", getenv("NVML_STAND_IN"), name);
    return fopen(path, mode);
}

/* -1 without the file. */
static int numbers_in(const char *name, long *numbers, int room)
{
    FILE *file = open_file(name, "r");
    char line[32];
    int count = 0;
    if (!file)
        return -1;
    while (count < room && fgets(line, sizeof(line), file))
        numbers[count++] = strtol(line, NULL, 0);
    fclose(file);
    return count;
}

static long number_in(const char *name, long fallback)
{
    numbers_in(name, &fallback, 1);
    return fallback;
}

static unsigned pids_on(const void *gpu, long *pids)
{
    int count = numbers_in((uintptr_t)gpu == 1 ? "gpu0" : "gpu1", pids, MOST_PIDS);
    unsigned living = 0;
    for (int i = 0; i < count; i++)
        if (pids[i] == 1 || kill((pid_t)pids[i], 0) == 0)
            pids[living++] = pids[i];
    return living;
}

int nvmlInit_v2(void)
{
    return (int)number_in("status", OK);
}

const char *nvmlErrorString(int status)
{
    return status == 9 ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 3;
    return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *gpu)
{
    *gpu = index + 1;
    return index < 2 ? OK : NO_PERMISSION;
}

/* nvmlPciInfo_t has 68 bytes, with the domain, bus and device from byte 16. */
int nvmlDeviceGetPciInfo_v3(void *gpu, uint32_t *words)
{
    memset(words, 0, 68);
    words[5] = (uintptr_t)gpu == 1 ? 0x3b : 0xaf;
    return OK;
}

int nvmlDeviceGetUUID(void *gpu, char *text, unsigned room)
{
    snprintf(text, room, "GPU-%d-stand-in", (int)(uintptr_t)gpu - 1);
    return OK;
}

int nvmlDeviceGetUtilizationRates(void *gpu, unsigned *rates)
{
    long pids[MOST_PIDS];
    while (numbers_in("hang", NULL, 0) == 0)
        usleep(100000);
    FILE *passes = (uintptr_t)gpu == 1 ? open_file("passes", "a") : NULL;
    if (passes) {
        fputc('.', passes);
        fclose(passes);
    }
    rates[0] = pids_on(gpu, pids) ? 90 : 0;
    rates[1] = 7;
    return numbers_in("mig", NULL, 0) == 0 ? NOT_SUPPORTED : OK;
}

/* nvmlMemory_v2_t: the version, then total, reserved, free and used. */
int nvmlDeviceGetMemoryInfo_v2(void *gpu, uint64_t *words)
{
    if ((uint32_t)words[0] != 0x02000028)
        return WRONG_VERSION;
    words[1] = 8192 * MIB;
    words[2] = 100 * MIB;
    words[4] = (uintptr_t)gpu * 1000 * MIB;
    words[3] = words[1] - words[2] - words[4];
    return OK;
}

int nvmlDeviceGetPowerUsage(void *gpu, unsigned *milliwatts)
{
    *milliwatts = (unsigned)(uintptr_t)gpu * 100000;
    return OK;
}

int nvmlDeviceGetClockInfo(void *gpu, int clock, unsigned *megahertz)
{
    (void)gpu;
    *megahertz = clock == 1 ? 1410 : 1;
    return OK;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *gpu, uint64_t *reasons)
{
    (void)gpu;
    *reasons = (uint64_t)number_in("reasons", 1);
    return OK;
}

/* Each process holds as many MiB as its place in the list, from 1. */
int nvmlDeviceGetComputeRunningProcesses_v3(void *gpu, unsigned *count, uint64_t *records)
{
    long pids[MOST_PIDS];
    unsigned room = *count;
    size_t words = (size_t)number_in("record", 24) / sizeof(*records);
    *count = pids_on(gpu, pids);
    for (unsigned i = 0; *count <= room && i < *count; i++, records += words) {
        memcpy(records, &(uint32_t){(uint32_t)pids[i]}, sizeof(uint32_t));
        records[1] = numbers_in("mig", NULL, 0) == 0 ? UINT64_MAX : (i + 1) * MIB;
        for (size_t word = 2; word < words; word++)
            records[word] = word == 2 ? UINT64_MAX : 0;
    }
    return *count <= room ? OK : TOO_SMALL;
}
