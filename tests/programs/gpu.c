/* gpu MIB SECONDS BUSY_PERCENT: hold memory on the first NVIDIA GPU, and keep it busy for a share
 * of each tenth of a second. It prints its pid once it holds the memory. The driver compiles the
 * kernel, so building this needs no CUDA. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const char spin_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry spin(.param .u64 ns) {\n"
                               "  .reg .u64 end, now;\n"
                               "  .reg .pred early;\n"
                               "  ld.param.u64 end, [ns];\n"
                               "  mov.u64 now, %globaltimer;\n"
                               "  add.u64 end, end, now;\n"
                               "again:\n"
                               "  mov.u64 now, %globaltimer;\n"
                               "  setp.lt.u64 early, now, end;\n"
                               "  @early bra again;\n"
                               "  ret;\n"
                               "}\n";

/* The driver's arguments all pass as machine words. */
static void cuda(const char *name, const uintptr_t word[11])
{
    typedef uintptr_t w;
    int (*call)(w, w, w, w, w, w, w, w, w, w, w) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    int status = call ? call(word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7],
                             word[8], word[9], word[10])
                      : -1;
    if (status != 0) {
        fprintf(stderr, "gpu: %s gave %d\n", name, status);
        exit(1);
    }
}

#define CUDA(name, ...) cuda(#name, (const uintptr_t[11]){__VA_ARGS__})

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const long period_ns = 100000000;
    uint64_t busy_ns = (uint64_t)(period_ns / 100 * strtol(argv[3], NULL, 10));
    void *arguments[] = {&busy_ns};
    uintptr_t context = 0, module = 0, kernel = 0, memory = 0;
    CUDA(cuInit, 0);
    CUDA(cuDevicePrimaryCtxRetain, (uintptr_t)&context, 0);
    CUDA(cuCtxSetCurrent, context);
    CUDA(cuModuleLoadData, (uintptr_t)&module, (uintptr_t)spin_ptx);
    CUDA(cuModuleGetFunction, (uintptr_t)&kernel, module, (uintptr_t) "spin");
    CUDA(cuMemAlloc_v2, (uintptr_t)&memory, strtoul(argv[1], NULL, 10) << 20);
    printf("%d\n", getpid());
    fflush(stdout);
    for (long periods = 10 * strtol(argv[2], NULL, 10); periods > 0; periods--) {
        if (busy_ns) {
            CUDA(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, 0, (uintptr_t)arguments);
            CUDA(cuCtxSynchronize, 0);
        }
        nanosleep(&(struct timespec){.tv_nsec = period_ns - (long)busy_ns}, NULL);
    }
    return 0;
}
