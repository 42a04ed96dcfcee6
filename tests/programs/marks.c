/* A loop with no MPI in it, one of whose 2,000 passes sleeps for 30 ms. */
#include <stdio.h>
#include <unistd.h>

#include "jobvet.h"

int main(void)
{
    long sum = 0;
    jobvet_end(); /* Unbalanced marks must do no harm. */
    for (int pass = 1; pass <= 2000; pass++) {
        jobvet_begin("step");
        for (volatile int i = 0; i < 10000; i++)
            sum += i;
        jobvet_begin("inner");
        jobvet_end();
        if (pass == 1234)
            usleep(30000);
        jobvet_end();
    }
    printf("%ld\n", sum);
    return 0;
}
