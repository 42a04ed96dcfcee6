/* A million calls of MPI_Gather, of which one is slow: the last rank sleeps for 200 µs before it.
 * The program does not say which; jobvet does.
 *
 *     gather [CALLS [SLOW_CALL [MICROSECONDS]]] */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
    long slow_call = argc > 2 ? strtol(argv[2], NULL, 10) : 731204;
    long microseconds = argc > 3 ? strtol(argv[3], NULL, 10) : 200;
    long *gathered = calloc((size_t)size, sizeof(long));
    prctl(PR_SET_TIMERSLACK, 1); /* or the kernel may add 50 µs to the sleep */

    for (long call = 1; call <= calls; call++) {
        if (call == slow_call && rank == size - 1)
            nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000},
                      NULL);
        MPI_Gather(&call, 1, MPI_LONG, gathered, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("gathered %ld times from %d ranks\n", gathered[size - 1], size);
    free(gathered);
    MPI_Finalize();
    return 0;
}
