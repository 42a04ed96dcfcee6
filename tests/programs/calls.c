/* Makes a known number of calls of each kind: see test_mpi_calls.py. `calls threads` makes them
 * from four threads at once. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static int rank;
static int peer;

static void *exchange(void *tag)
{
    int in;
    for (int i = 0; i < 50; i++)
        MPI_Sendrecv(&rank, 1, MPI_INT, peer, *(int *)tag, &in, 1, MPI_INT, peer, *(int *)tag,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void in_threads(void)
{
    pthread_t threads[4];
    int tags[4] = {0, 1, 2, 3};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, exchange, &tags[i]);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static long point_to_point(void)
{
    long sum = 0;
    int in = 0;
    int flag;
    MPI_Status status;
    MPI_Status statuses[2];
    MPI_Request requests[2];
    for (int i = 0; i < 7; i++) {
        MPI_Irecv(&in, 1, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&i, 1, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        sum += in;
    }
    for (int i = 0; i < 4; i++) {
        MPI_Send(&i, 1, MPI_INT, peer, 2, MPI_COMM_WORLD);
        MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD,
                 i % 2 ? &status : MPI_STATUS_IGNORE);
        sum += in + (i % 2 ? status.MPI_SOURCE == peer : 0);
    }
    MPI_Sendrecv(&sum, 1, MPI_INT, MPI_PROC_NULL, 3, &in, 1, MPI_INT, MPI_PROC_NULL, 3,
                 MPI_COMM_WORLD, &status);
    for (int i = 0; i < 1000; i++)
        MPI_Iprobe(peer, 99, MPI_COMM_WORLD, &flag, &status);
    return sum;
}

static long one_sided_and_files(void)
{
    MPI_Win window;
    MPI_File file;
    int *exposed;
    int read = 0;
    /* MPICH 4.0 can lose a put into a smaller window, with or without jobvet. */
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    long sum = *exposed;
    MPI_Win_free(&window);
    MPI_File_open(MPI_COMM_WORLD, "calls.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof(int), &peer, 1, MPI_INT,
                          MPI_STATUS_IGNORE);
    MPI_File_read_at(file, rank * (MPI_Offset)sizeof(int), &read, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return sum + read;
}

static volatile sig_atomic_t handled;

static void handle(int number)
{
    handled = number;
}

/* Under jobvet a handler is timed, but the program must get back the one that it installed. */
static int handlers_are_its_own(void)
{
    struct sigaction old;
    signal(SIGUSR1, handle);
    sigaction(SIGUSR1, NULL, &old);
    raise(SIGUSR1);
    return old.sa_handler == handle && signal(SIGUSR1, SIG_DFL) == handle && handled == SIGUSR1;
}

static struct sigaction below_second, below_third;

static void second(int number)
{
    below_second.sa_handler(number);
}

static void third(int number)
{
    below_third.sa_handler(number);
}

/* The second is installed by a route that jobvet cannot redirect. */
static int handlers_can_be_chained(void)
{
    __typeof__(sigaction) *unseen = dlsym(RTLD_DEFAULT, "sigaction");
    signal(SIGUSR2, handle);
    unseen(SIGUSR2, &(struct sigaction){.sa_handler = second}, &below_second);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = third}, &below_third);
    raise(SIGUSR2);
    return handled == SIGUSR2;
}

int main(int argc, char **argv)
{
    int provided;
    int threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    long sum = 0;
    if (threaded)
        in_threads();
    else
        sum = point_to_point() + one_sided_and_files();
    int (*volatile through_pointer)(MPI_Comm) = MPI_Barrier;
    for (int i = 0; i < 10; i++) {
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        through_pointer(MPI_COMM_WORLD);
    }
    MPI_Request request;
    MPI_Ibcast(&sum, 1, MPI_LONG, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("sum %ld, handlers %d\n", sum, handlers_are_its_own() && handlers_can_be_chained());
    MPI_Finalize();
    return 0;
}
