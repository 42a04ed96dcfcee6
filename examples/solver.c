/* A small MPI and OpenMP program: Jacobi sweeps, with a global residual after each.
 *
 *     solver [SWEEPS] */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1000 };

static double grids[2][SIZE][SIZE];

static double sweep(double (*from)[SIZE], double (*to)[SIZE])
{
    double change = 0;
#pragma omp parallel for reduction(+ : change)
    for (int i = 1; i < SIZE - 1; i++) {
        for (int j = 1; j < SIZE - 1; j++) {
            to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1] + 1) / 4;
            change += fabs(to[i][j] - from[i][j]);
        }
    }
    return change;
}

int main(int argc, char **argv)
{
    int provided;
    int rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long sweeps = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
    double residual = 0;
    for (long i = 0; i < sweeps; i++) {
        double change = sweep(grids[i % 2], grids[1 - i % 2]);
        MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("residual %.6g after %ld sweeps\n", residual, sweeps);
    MPI_Finalize();
    return 0;
}
