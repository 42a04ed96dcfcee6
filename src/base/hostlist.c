#include "base/hostlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/map.h"

struct expansion {
    struct words *hosts;
    struct map hashes; /* of those hosts */
    int budget;
};

static void add_once(struct expansion *expansion, const char *host)
{
    int64_t hash = (int64_t)hash_text(0, host);
    const char *known = map_get(&expansion->hashes, hash);
    if (known && (same(known, host) || words_have(expansion->hosts, host)))
        return;
    words_add(expansion->hosts, host);
    map_put(&expansion->hashes, hash, expansion->hosts->at[expansion->hosts->count - 1]);
}

static void expand_one(struct expansion *expansion, const char *name)
{
    const char *open = strchr(name, '[');
    const char *close = open ? strchr(open, ']') : NULL;
    if (!close) {
        char *host = xstrndup(name, strcspn(name, ":"));
        if (*host)
            add_once(expansion, host);
        free(host);
        return;
    }
    for (const char *range = open + 1; range < close && isdigit((unsigned char)*range);) {
        char *end;
        unsigned long first = strtoul(range, &end, 10);
        int width = (int)(end - range);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long n = first; n <= last && expansion->budget-- > 0; n++) {
            char *rest = xasprintf("%.*s%0*lu%s", (int)(open - name), name, width, n, close + 1);
            expand_one(expansion, rest);
            free(rest);
        }
        range = end + 1;
    }
}

void hostlist_expand(struct words *hosts, const char *list)
{
    struct expansion expansion = {.hosts = hosts, .budget = MOST_HOSTS};
    words_each (host, hosts)
        map_put(&expansion.hashes, (int64_t)hash_text(0, *host), *host);
    while (list && *list) {
        size_t length = 0;
        for (bool inside = false; list[length] && (inside || list[length] != ','); length++)
            inside = list[length] == '[' || (inside && list[length] != ']');
        char *name = xstrndup(list, length);
        expand_one(&expansion, name);
        free(name);
        list += length + (list[length] == ',');
    }
    map_clear(&expansion.hashes);
}

static size_t stem_length(const char *host)
{
    size_t length = strlen(host);
    while (length && isdigit((unsigned char)host[length - 1]))
        length--;
    return length;
}

static bool is_next(const char *digits, const char *next_digits)
{
    char *wanted = xasprintf("%0*llu", (int)strlen(digits), strtoull(digits, NULL, 10) + 1);
    bool next = same(wanted, next_digits);
    free(wanted);
    return next;
}

static void add_ranges(struct text *text, char **names, size_t count, size_t stem)
{
    text_printf(text, "%.*s[", (int)stem, names[0]);
    for (size_t first = 0, last; first < count; first = last + 1) {
        last = first;
        while (last + 1 < count && is_next(names[last] + stem, names[last + 1] + stem))
            last++;
        text_printf(text, "%s%s", first ? "," : "", names[first] + stem);
        if (last > first)
            text_printf(text, "-%s", names[last] + stem);
    }
    text_add(text, "]");
}

char *hostlist_fold(const struct words *hosts)
{
    struct words sorted = {0};
    words_add_all(&sorted, hosts->at);
    words_sort_naturally(&sorted);
    struct text text = {0};
    for (size_t first = 0, end; first < sorted.count; first = end) {
        const char *name = sorted.at[first];
        size_t stem = stem_length(name);
        end = first + 1;
        while (name[stem] && end < sorted.count && stem_length(sorted.at[end]) == stem &&
               strncmp(name, sorted.at[end], stem) == 0)
            end++;
        text_separate(&text, ",");
        if (end - first > 1)
            add_ranges(&text, sorted.at + first, end - first, stem);
        else
            text_add(&text, name);
    }
    words_clear(&sorted);
    return text_take(&text);
}

const char *hostlist_phrase(struct pool *pool, const struct words *hosts)
{
    enum { LONGEST = 60 };
    char *list = pool_take(pool, hostlist_fold(hosts));
    const char *comma = strlen(list) > LONGEST ? memrchr(list, ',', LONGEST) : NULL;
    return comma
               ? pool_printf(pool, "%.*s,... (%zu nodes)", (int)(comma - list), list, hosts->count)
               : list;
}
