/* Lists of strings: command lines and environments. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

/* Owns its strings. All zeroes is the empty list; otherwise `at[count]` is NULL, as exec wants. */
struct words {
    char **at;
    size_t count;
};

#define words_each(word, words) for (char **word = (words)->at; (word) && *(word); (word)++)

/* An empty list that is cleared with the pool. */
struct words *pool_words(struct pool *pool);

/* A copy that is cleared with the pool. NULL for NULL. */
struct words *words_copy(struct pool *pool, const struct words *words);

/* This process's environment, not copied. It holds until a variable is set, or the next call. */
const struct words *words_environment(void);

void words_add(struct words *words, const char *word);
void words_add_once(struct words *words, const char *word);
void words_insert(struct words *words, size_t index, const char *word);
void words_remove(struct words *words, size_t index, size_t count);
void words_clear(struct words *words);
bool words_have(const struct words *words, const char *word);

/* Sort so that n2 comes before n10. */
void words_sort_naturally(struct words *words);

/* Append a NULL-terminated array, which may itself be NULL. */
void words_add_all(struct words *words, char *const *more);

/* Append the NUL-separated strings in `bytes`, as in /proc/PID/cmdline. */
void words_add_packed(struct words *words, const char *bytes, size_t length);

/* Append the non-empty pieces of `text` between any of `separators`. */
void words_add_split(struct words *words, const char *text, const char *separators);

/* In a list of NAME=value, the value of `name`, or NULL. */
const char *words_lookup(const struct words *words, const char *name);

/* Add `word` so that a shell reads it back as one word and a terminal shows it as text. */
void text_add_quoted(struct text *text, const char *word);

/* The words as a shell command, for the caller to free or in a pool. */
char *words_quote(const struct words *words);
char *words_quote_in(struct pool *pool, const struct words *words);
