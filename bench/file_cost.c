/* What the probe adds to a file operation: the same call through libc's own function, which the
 * probe cannot see, and through the probe, in turns. Prints "NAME PLAIN_NS PROBED_NS". */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 30, CALLS = 2000 };

struct functions {
    int (*open)(const char *, int, ...);
    int (*close)(int);
    ssize_t (*pread)(int, void *, size_t, off_t);
    ssize_t (*write)(int, const void *, size_t);
    int (*stat)(const char *, struct stat *);
};

static const char *const names[] = {"read-4-KiB", "write-to-device", "open-and-close", "stat",
                                    "failed-stat"};

static int file, device;

static double time_calls(const struct functions *use, size_t kind)
{
    static char block[4096];
    struct stat status;
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < CALLS; i++) {
        if (kind == 0)
            use->pread(file, block, sizeof(block), 0);
        else if (kind == 1)
            use->write(device, block, 1);
        else if (kind == 2)
            use->close(use->open("data", O_RDONLY));
        else
            use->stat(kind == 3 ? "data" : "none", &status);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           CALLS;
}

static struct functions functions_of(void *library)
{
    return (struct functions){dlsym(library, "open"), dlsym(library, "close"),
                              dlsym(library, "pread"), dlsym(library, "write"),
                              dlsym(library, "stat")};
}

int main(void)
{
    const struct functions ways[] = {functions_of(dlopen("libc.so.6", RTLD_LAZY)),
                                     functions_of(RTLD_DEFAULT)};
    file = open("data", O_RDWR | O_CREAT, 0600);
    device = open("/dev/null", O_WRONLY);
    if (!ways[0].stat || ftruncate(file, 4096) != 0)
        return 1;
    for (size_t kind = 0; kind < sizeof(names) / sizeof(names[0]); kind++) {
        double best[] = {1e18, 1e18};
        for (int round = 0; round < 2 * ROUNDS; round++) {
            double ns = time_calls(&ways[round % 2], kind);
            best[round % 2] = ns < best[round % 2] ? ns : best[round % 2];
        }
        printf("%s %.1f %.1f\n", names[kind], best[0], best[1]);
    }
    return 0;
}
