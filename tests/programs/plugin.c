/* With -DSTUB, a serial stand-in for MPI; without, a plugin that uses a real one. */
#include "scripted_mpi.h"

#ifdef STUB
int MPI_Finalize(void)
{
    return 99;
}
#else
int plugin_entry(void)
{
    return MPI_Finalize();
}
#endif
