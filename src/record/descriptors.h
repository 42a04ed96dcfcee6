/* Not holding on to the job's pipes and sockets. */
#pragma once

/* Close all descriptors but `keep`, which may be -1, and put /dev/null in place of 0 to 2. */
void close_descriptors_except(int keep);

/* The same, but stderr stays too. */
void close_descriptors_except_stderr_and(int keep);

/* Occupy any of 0 to 2 that is closed, until exec, so that no file of ours is taken for stderr. */
void reserve_standard_descriptors(void);
