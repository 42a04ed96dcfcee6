/* A library that switches OpenMP binding on from within the process, as libxsmm once did. */
#include <stdlib.h>

__attribute__((constructor)) static void switch_binding_on(void)
{
    setenv("OMP_PROC_BIND", "true", 0);
}
