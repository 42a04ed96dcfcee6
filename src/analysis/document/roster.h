/* A recording's files, by host. */
#pragma once

#include "analysis/document/notes.h"

struct roster_file {
    const char *path, *host;
    int64_t start_ns, unix_start_ns;
    bool is_head;    /* it has the launcher, which the others' fixes need to know of */
    int64_t last_id; /* before its own processes; UNKNOWN until it has been loaded */
};

/* Its index in the roster is its host number. */
struct roster_host {
    struct roster_file *files; /* in the order of their starts */
    size_t count;
};

struct roster {
    VEC(struct roster_file) files;
    VEC(struct roster_host) hosts; /* the head first */
    struct words *names;           /* theirs */
    int64_t unix_start_ns;         /* the earliest */
    int64_t last_id;
    bool is_whole; /* every file could be read */
    struct notes *notes;
};

/* Files that cannot be read are named in the notes. Returns 0, or -1 if that is all of them. */
int roster_read(struct roster *roster, struct pool *pool, const char *directory,
                struct notes *notes, struct error *error);

/* A host's scenes, in `pool`. If it is loaded again, its processes have the same ids. */
scene_list roster_load(struct roster *roster, struct pool *pool, size_t host_number,
                       struct window window);

/* The other files are of nodes that the outer form reached through the launcher. */
bool is_supervised(const struct store_reader *reader);
