/* A stand-in for a library of the MPI 5 ABI, in which a Gather takes as long as a script says: one
 * call of 46,000 cycles, on rank 1, among calls of 1,000 to 4,000. */
#include <stdint.h>
#include <stdlib.h>

#include "scripted_mpi.h"

volatile uint64_t scripted_ticks;

static int setting(const char *name)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return 0;
}

int PMPI_Finalize(void)
{
    return 0;
}

int PMPI_Comm_rank(void *communicator, int *rank)
{
    *rank = setting("PMI_RANK");
    return communicator != COMM_WORLD;
}

int PMPI_Comm_size(void *communicator, int *size)
{
    *size = setting("PMI_SIZE");
    return communicator != COMM_WORLD;
}

int PMPI_Gather(const void *in, int in_count, void *in_type, void *out, int out_count,
                void *out_type, int root, void *communicator)
{
    static uint64_t call;
    static uint64_t noise = 1;
    noise = noise * 6364136223846793005U + 1442695040888963407U;
    scripted_ticks +=
        ++call == 731204 && setting("PMI_RANK") == 1 ? 46000 : 1000 + (noise >> 33) % 3001;
    return !(in && in_count == 1 && in_type == TYPE_INT && out && out_count == 2 &&
             out_type == TYPE_INT && root == 3 && communicator == COMM_WORLD);
}

__typeof__(MPI_Init) MPI_Init __attribute__((alias("PMPI_Init")));
__typeof__(MPI_Finalize) MPI_Finalize __attribute__((alias("PMPI_Finalize")));
__typeof__(MPI_Gather) MPI_Gather __attribute__((alias("PMPI_Gather")));
