/* What scripted.c needs of the MPI 5 ABI, in which handles are small numbers cast to pointers. */
#pragma once

#include <stdint.h>

#define COMM_WORLD ((void *)0x101)
#define TYPE_INT ((void *)0x209)

extern volatile uint64_t scripted_ticks;

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);
int MPI_Gather(const void *in, int in_count, void *in_type, void *out, int out_count,
               void *out_type, int root, void *communicator);
