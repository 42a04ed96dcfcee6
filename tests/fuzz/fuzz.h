/* What the libFuzzer targets share. tests/fuzz/run starts each in a scratch directory. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/document/report.h"
#include "base/sysroot.h"
#include "output/text.h"

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

struct input {
    const uint8_t *at;
    size_t left;
};

static void fuzz(struct pool *pool, struct input *input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size) /* NOLINT(misc-definitions-in-headers) */
{
    struct pool *pool = pool_create();
    fuzz(pool, &(struct input){data, size});
    pool_destroy(pool);
    return 0;
}

/* Past the input's end, `bytes` stays as it is. */
static inline void take_bytes(struct input *input, void *bytes, size_t size)
{
    size = MIN(size, input->left);
    memcpy(bytes, input->at, size);
    input->at += size;
    input->left -= size;
}

static inline unsigned take_byte(struct input *input)
{
    uint8_t byte = 0;
    take_bytes(input, &byte, 1);
    return byte;
}

/* Up to `end`, which is dropped. The copy has no room to spare, so that ASan sees an overrun. */
static inline char *take_text(struct pool *pool, struct input *input, char end)
{
    const uint8_t *found = memchr(input->at, end, input->left);
    size_t length = found ? (size_t)(found - input->at) : input->left;
    char *text = pool_array(pool, length + 1, 1);
    take_bytes(input, text, length);
    take_byte(input);
    return text;
}

static inline void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* Make a directory that holds no file. */
static inline void empty_directory(struct pool *pool, const char *path)
{
    struct words *names = pool_words(pool);
    mkdir(path, 0700);
    sysroot_list(&live_system, names, "%s", path);
    words_each (name, names)
        unlink(pool_printf(pool, "%s/%s", path, *name));
}

/* A recording gives an error, or every view of it; and none has anything for a terminal to act on.
 * Returns whether there was a report. */
static inline bool show_recording(const char *directory)
{
    struct error error = {0};
    json_t *report = report_create(directory, &(struct report_options){0}, &error);
    REQUIRE(report || *error.text);
    if (!report)
        return false;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    struct page page = page_open(stream);
    print_summary(&page, report, false);
    print_placement(&page, report);
    print_latency(&page, report);
    page_close(&page);
    REQUIRE(print_json(stream, report) == 0);
    fclose(stream);
    REQUIRE(!memchr(text, '\033', size));
    free(text);
    json_decref(report);
    return true;
}
