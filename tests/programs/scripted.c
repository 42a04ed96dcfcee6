/* A million Gathers on a scripted clock: see scripted_mpi.c. */
#include "scripted_mpi.h"

int main(int argc, char **argv)
{
    int wrong = MPI_Init(&argc, &argv);
    for (int call = 0; call < 1000000; call++) {
        scripted_ticks += 100;
        wrong |= MPI_Gather(&call, 1, TYPE_INT, &argc, 2, TYPE_INT, 3, COMM_WORLD);
    }
    return wrong | MPI_Finalize();
}
