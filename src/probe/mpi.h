/* Getting at MPI calls. The probe exports no MPI symbol, so a program that tests for MPI finds
 * what it would without jobvet; instead, references to a loaded MPI are redirected to wrappers. */
#pragma once

#include <link.h>
#include <stdbool.h>

#include "protocol/calls.h"

enum mpi_presence { MPI_ABSENT, MPI_JUST_LOADED, MPI_PRESENT };

/* Look for an MPI library from `first_new` to the end of the loader's list. */
enum mpi_presence mpi_look_for(const struct link_map *first_new);

/* An elf_redirect function. */
void *mpi_redirect(const char *name, void *bound);

/* One row of functions.def. */
struct function {
    uint8_t kind;
    uint8_t arguments;
    int8_t count, datatype, peer, communicator, request;
};

enum { NO = -1, MOST_ARGUMENTS = 13 };

extern const struct function functions[MPI_FUNCTIONS];

/* What differs between the binary interfaces of MPI libraries. */
struct abi {
    bool known;
    uint64_t handle_mask; /* MPICH's handles are ints, and the rest of their word is garbage */
    long world;
    long no_communicator;
    int any_source;
    long no_status;
    int source_index; /* of MPI_SOURCE among the ints of a status */
};

extern struct abi abi;

/* Calls that can be short enough for it to matter get a copy of the timing path with their row of
 * the table folded in, which takes a third fewer instructions. */
/* clang-format off */
#define FOLDED_FUNCTIONS(X) \
    X(Send) X(Isend) X(Recv) X(Irecv) X(Sendrecv) X(Wait) X(Waitall) X(Waitany) X(Barrier) \
    X(Allreduce) X(Reduce) X(Bcast) X(Gather) X(Allgather) X(Put) X(Get) X(Win_flush)
/* clang-format on */

#define DECLARE_FOLDED(name) long mpi_timed_##name(void *target, long *arguments, const void *from);
FOLDED_FUNCTIONS(DECLARE_FOLDED)
long mpi_timed_by_table(unsigned id, void *target, long *arguments, const void *from);

/* Make a call and time it. `arguments` has MOST_ARGUMENTS words if the function has over six. */
static inline __attribute__((always_inline)) long mpi_timed(unsigned id, void *target,
                                                            long *arguments, const void *from)
{
    switch (id) {
#define CHOOSE_FOLDED(name)                                                                        \
    case FUNCTION_##name:                                                                          \
        return mpi_timed_##name(target, arguments, from);
        FOLDED_FUNCTIONS(CHOOSE_FOLDED)
    default:
        return mpi_timed_by_table(id, target, arguments, from);
    }
}

/* The same for the polls that are sampled, and for a thread's first call if it is a poll. */
long mpi_poll_timed(unsigned id, void *target, long *arguments);
