/* The two JSON shapes that are stored in text columns, so that stock SQLite can read them. Jansson
 * is not used here: it refuses the invalid UTF-8 that a command line may hold, and allocates for
 * each number. */
#pragma once

#include "base/words.h"

/* ["word", ...] */
char *list_of_words(const struct words *words);
void list_to_words(const char *list, struct words *words);

/* [[1,2,null], ...]. Add each row, then take the list, which is for the caller to free. */
void list_add_row(struct text *list, int64_t first, const int64_t *rest, size_t rest_count);
char *list_take(struct text *list);

/* Read the row at `*cursor`, which starts as the list, and move on. Values that it lacks, or that
 * are null, are -1. False at the end, or where the text is not such a list. */
bool list_next_row(const char **cursor, int64_t *values, size_t count);

/* The rows of `later`, and those of `earlier` whose first value it lacks. */
char *list_overlay(const char *earlier, const char *later);
