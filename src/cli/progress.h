/* A progress bar on stderr, for reading a recording of many nodes. */
#pragma once

#include <stddef.h>

/* Draws nothing for a few files, or unless stderr is a terminal. It is wiped when all are done. */
void show_progress(size_t done, size_t total);
