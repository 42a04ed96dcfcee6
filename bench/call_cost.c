/* What a tool adds to one MPI call and to one poll, against two bare timestamp reads.
 *
 * Blocks of calls through the program's ordinary references alternate with blocks through addresses
 * from dlsym(), which no tool intercepts. It prints the median difference of the pairs, in ns. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "protocol/ticks.h"

enum { BLOCKS = 301, CALLS = 2000 };

static __typeof__(MPI_Barrier) *bare_barrier;
static __typeof__(MPI_Allreduce) *bare_allreduce;
static __typeof__(MPI_Iprobe) *bare_iprobe;
static long in, out;
static int flag;

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

#define MEASURE(name, with, without)                                                               \
    static double name(void)                                                                       \
    {                                                                                              \
        double differences[BLOCKS];                                                                \
        for (int block = 0; block < BLOCKS; block++) {                                             \
            double start = now_ns();                                                               \
            for (int i = 0; i < CALLS; i++)                                                        \
                with;                                                                              \
            double middle = now_ns();                                                              \
            for (int i = 0; i < CALLS; i++)                                                        \
                without;                                                                           \
            differences[block] = (2 * middle - start - now_ns()) / CALLS;                          \
        }                                                                                          \
        qsort(differences, BLOCKS, sizeof(double), by_value);                                      \
        return differences[BLOCKS / 2];                                                            \
    }

static volatile uint64_t sink;

MEASURE(timestamps, sink = read_ticks() - read_ticks(), sink = 0)
MEASURE(barrier, MPI_Barrier(MPI_COMM_WORLD), bare_barrier(MPI_COMM_WORLD))
MEASURE(allreduce, MPI_Allreduce(&in, &out, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD),
        bare_allreduce(&in, &out, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD))
MEASURE(iprobe, MPI_Iprobe(0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE),
        bare_iprobe(0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE))

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    bare_barrier = dlsym(RTLD_DEFAULT, "PMPI_Barrier");
    bare_allreduce = dlsym(RTLD_DEFAULT, "PMPI_Allreduce");
    bare_iprobe = dlsym(RTLD_DEFAULT, "PMPI_Iprobe");
    printf("cost timestamps %.2f\n", timestamps());
    printf("cost barrier %.2f\n", barrier());
    printf("cost allreduce %.2f\n", allreduce());
    printf("cost poll %.2f\n", iprobe());
    MPI_Finalize();
    return 0;
}
