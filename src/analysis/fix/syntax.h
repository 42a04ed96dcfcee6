/* Telling the parts of a launch line apart. relaunch_of() is built on these. */
#pragma once

#include "analysis/fix/dialect.h"

/* Whether a word is NAME=value. */
bool is_assignment(const char *word);

/* The number of words in the wrapper that starts at `at`, or 0 if it is none that we know. */
size_t wrapper_length(const struct words *words, size_t at);

/* The number of words in a launcher's option, with its values. */
size_t option_length(const struct dialect *dialect, const char *option);
