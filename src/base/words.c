#include "base/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void release(void *words)
{
    words_clear(words);
    free(words);
}

struct words *pool_words(struct pool *pool)
{
    return pool_own(pool, xcalloc(1, sizeof(struct words)), release);
}

struct words *words_copy(struct pool *pool, const struct words *words)
{
    if (!words)
        return NULL;
    struct words *copy = pool_words(pool);
    words_add_all(copy, words->at);
    return copy;
}

const struct words *words_environment(void)
{
    static _Thread_local struct words environment;
    environment = (struct words){.at = environ};
    while (environ && environ[environment.count])
        environment.count++;
    return &environment;
}

static void insert_owned(struct words *words, size_t index, char *word)
{
    words->at = xreallocarray(words->at, words->count + 2, sizeof(char *));
    memmove(words->at + index + 1, words->at + index, (words->count - index) * sizeof(char *));
    words->at[index] = word;
    words->at[++words->count] = NULL;
}

void words_add_once(struct words *words, const char *word)
{
    if (!words_have(words, word))
        words_add(words, word);
}

void words_insert(struct words *words, size_t index, const char *word)
{
    insert_owned(words, index, xstrdup(word));
}

void words_add(struct words *words, const char *word)
{
    words_insert(words, words->count, word);
}

void words_remove(struct words *words, size_t index, size_t count)
{
    if (index >= words->count)
        return;
    count = MIN(count, words->count - index);
    for (size_t i = 0; i < count; i++)
        free(words->at[index + i]);
    words->count -= count;
    memmove(words->at + index, words->at + index + count,
            (words->count - index + 1) * sizeof(char *));
}

void words_clear(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->at[i]);
    free(words->at);
    *words = (struct words){0};
}

bool words_have(const struct words *words, const char *word)
{
    words_each (other, words)
        if (same(*other, word))
            return true;
    return false;
}

void words_add_all(struct words *words, char *const *more)
{
    for (; more && *more; more++)
        words_add(words, *more);
}

void words_add_packed(struct words *words, const char *bytes, size_t length)
{
    for (size_t offset = 0; offset < length;) {
        size_t size = strnlen(bytes + offset, length - offset);
        insert_owned(words, words->count, xstrndup(bytes + offset, size));
        offset += size + 1;
    }
}

void words_add_split(struct words *words, const char *text, const char *separators)
{
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        insert_owned(words, words->count, xstrndup(text, length));
        text += length;
    }
}

const char *words_lookup(const struct words *words, const char *name)
{
    size_t length = strlen(name);
    words_each (word, words)
        if (strncmp(*word, name, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    return NULL;
}

/* $'...' is the only shell quoting that can spell a control character. */
static void add_with_escapes(struct text *text, const char *word)
{
    text_add(text, "$'");
    for (; *word; word++) {
        unsigned char byte = (unsigned char)*word;
        if (byte < 0x20 || byte >= 0x7f || byte == '\'' || byte == '\\')
            text_printf(text, "\\%03o", byte);
        else
            text_append(text, word, 1);
    }
    text_add(text, "'");
}

void text_add_quoted(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    char *shown = printable(word);
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
    } else if (!same(shown, word)) {
        add_with_escapes(text, word);
    } else {
        text_add(text, "'");
        for (; *word; word++)
            text_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
        text_add(text, "'");
    }
    free(shown);
}

char *words_quote(const struct words *words)
{
    struct text text = {0};
    words_each (word, words) {
        text_separate(&text, " ");
        text_add_quoted(&text, *word);
    }
    return text_take(&text);
}

char *words_quote_in(struct pool *pool, const struct words *words)
{
    return pool_take(pool, words_quote(words));
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void words_sort_naturally(struct words *words)
{
    vec_sort(words, by_version);
}
