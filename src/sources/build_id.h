/* The build id of a program that the probe cannot enter. */
#pragma once

#include "base/sysroot.h"

/* In hexadecimal, for the caller to free; NULL if the file has none or cannot be read. */
char *build_id_of_process(const struct sysroot *root, int pid);
