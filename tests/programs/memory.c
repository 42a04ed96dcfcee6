/* Holds memory in a known way, until a file named "release" exists or for a time.
 *
 *   memory private MIB SECONDS       in one process
 *   memory forked MIB SECONDS        and shared with three children by fork
 *   memory rewritten MIB SECONDS     which each write to all of it, and so have their own copy
 *   memory mapped MIB SECONDS PATH   in a file that other processes map too
 *   memory churning MIB SECONDS      having touched all of it twice more
 *   memory aliased MIB SECONDS PATH  in a file that it maps 200 times */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, CHILDREN = 3, ALIASES = 200 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void touch(volatile char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE)
        memory[at]++;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    const char *mode = argv[1];
    size_t size = strtoul(argv[2], NULL, 10) << 20;
    int file = argc > 4 ? open(argv[4], O_RDWR | O_CREAT, 0600) : -1;
    if (file >= 0 && ftruncate(file, (off_t)size) != 0)
        return 1;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise(memory, size, MADV_NOHUGEPAGE);
    touch(memory, size);
    for (int alias = 1; strcmp(mode, "aliased") == 0 && alias < ALIASES; alias++)
        if (mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0) == MAP_FAILED)
            return 1;
    int forks = strcmp(mode, "forked") == 0 || strcmp(mode, "rewritten") == 0;
    for (int child = 0; forks && child < CHILDREN && fork() > 0; child++)
        continue;
    int passes = strcmp(mode, "churning") == 0 ? 2 : strcmp(mode, "rewritten") == 0;
    for (int pass = 0; pass < passes; pass++)
        touch(memory, size);
    for (double end = now() + strtod(argv[3], NULL); now() < end && access("release", F_OK) != 0;)
        usleep(20000);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
