#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "sources/settings/reading.h"

struct capture {
    struct pool *pool;
    const char *directory;
    struct text registers, unreadable;
    struct error *error;
};

/* Make the directories of a path and, with `text`, the file. Returns 0 or -1. */
static int save(struct capture *capture, const char *path, const char *text, const char *ending)
{
    char *full = pool_printf(capture->pool, "%s%s", capture->directory, path);
    for (char *slash = full; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(full, 0777) != 0 && errno != EEXIST)
            return error_set(capture->error, "cannot create %s: %s", full, strerror(errno));
    }
    FILE *stream = text ? fopen(full, "wxe") : NULL;
    bool written = stream && fprintf(stream, "%s%s", text, ending) >= 0;
    if (text && ((stream && fclose(stream) != 0) || !written))
        return error_set(capture->error, "cannot write %s: %s", full, strerror(errno));
    return 0;
}

static int save_reading(struct capture *capture, const char *path,
                        const struct setting_reading *reading, int member)
{
    if (starts_with(path, EACH_MSR)) {
        text_printf(&capture->registers, "%d %s %s\n", member, base_name(path), reading->value);
        return 0;
    }
    path = setting_path_of(capture->pool, path, member);
    if (!reading->value)
        text_printf(&capture->unreadable, "%d %s\n", reading->error, path);
    return save(capture, path, ends_with(path, "/") ? NULL : reading->value, "\n");
}

static int save_all(struct capture *capture, const struct settings *settings)
{
    if (save(capture, "/sys/devices/", NULL, NULL) < 0 || save(capture, "/proc/", NULL, NULL) < 0)
        return -1;
    vec_each (setting, &settings->all) {
        vec_each (each, &(*setting)->readings) {
            const struct setting_reading *reading = *each;
            if (!reading->members && save_reading(capture, (*setting)->path, reading, -1) < 0)
                return -1;
            if (reading->members)
                cpus_each (member, reading->members)
                    if (save_reading(capture, (*setting)->path, reading, member) < 0)
                        return -1;
        }
    }
    if (capture->registers.length && save(capture, MSR_LIST, capture->registers.at, "") < 0)
        return -1;
    return save(capture, UNREADABLE_LIST, capture->unreadable.at, "");
}

int settings_capture(const struct settings *settings, const char *directory, struct error *error)
{
    struct capture capture = {.pool = pool_create(), .directory = directory, .error = error};
    struct words *names = pool_words(capture.pool);
    int listing = sysroot_list(&live_system, names, "%s", directory);
    int result;
    /* Two nodes' files in one directory would be taken for one machine. */
    if (names->count)
        result =
            error_set(error, "%s is not empty; a capture needs a directory of its own", directory);
    else if (listing < 0 && listing != -ENOENT)
        result = error_set(error, "cannot capture into %s: %s", directory, strerror(-listing));
    else
        result = save_all(&capture, settings);
    pool_take(capture.pool, capture.registers.at);
    pool_take(capture.pool, capture.unreadable.at);
    pool_destroy(capture.pool);
    return result;
}
