/* Building and inspecting strings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

/* A growing string. All zeroes is the empty one, whose `at` is NULL. */
struct text {
    char *at;
    size_t length;
    size_t room;
};

void text_append(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_add_int(struct text *text, int64_t value);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* Add `separator`, unless the text is still empty. */
void text_separate(struct text *text, const char *separator);

/* The string, never NULL, for the caller to free. The text is empty afterwards. */
char *text_take(struct text *text) __attribute__((returns_nonnull));

/* These accept NULL, which matches nothing. */
bool same(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Whether `text` is in a blank-separated list. An entry that ends in `*` is a prefix. */
bool listed(const char *text, const char *list);

/* What follows the last slash. */
const char *base_name(const char *path);

/* A whole decimal number, with white space allowed around it, or `fallback`. */
int64_t parse_int(const char *text, int64_t fallback);

/* FNV-1a, continued from `hash`; start with 0. NULL counts as empty. */
uint64_t hash_text(uint64_t hash, const char *text);

/* Decode one character. Returns its length in bytes, or 0 if it is not valid UTF-8. */
size_t utf8_decode(const char *text, uint32_t *character);

/* A copy in which U+FFFD stands for each byte that is not valid UTF-8. */
char *utf8_repair(const char *text);

/* Whether a terminal would act on this character, or reorder text for it, rather than show it. */
bool is_control(uint32_t character);

/* A copy that is safe on a terminal: control characters and invalid bytes become \xNN. */
char *printable(const char *text);

/* The same, for a format that has its own way with the characters in `kept`. */
char *printable_but(const char *text, const char *kept);

/* "s" unless `count` is one. */
const char *plural(int64_t count);
