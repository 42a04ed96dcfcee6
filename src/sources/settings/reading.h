/* What the files of this folder share. Paths are written as on the live machine. */
#pragma once

#include "sources/settings/gather.h"

/* In a capture: lines of "ERRNO PATH", for what could not be read when it was made. */
#define UNREADABLE_LIST "/jobvet/unreadable"
#define MSR_LIST "/dev/cpu/msr.txt"
#define MSR_SMI_COUNT 0x34

struct gatherer {
    struct settings *settings;
    struct pool *pool;    /* the settings' own */
    struct pool *scratch; /* emptied after each step */
    struct sysroot root;
    bool live;
    struct map unreadable; /* from a path's hash to its errno */
    struct map inside;     /* the hashes of directories that lie in the sysroot */
    size_t stage;
    struct words *items; /* of the stage, or NULL before it has begun */
    size_t item;
    hwloc_bitmap_t online, in_a_policy;
    int idle_states;
    bool is_intel, followed;
};

/* A string in the scratch pool. */
#define path_of(gatherer, ...) pool_printf((gatherer)->scratch, __VA_ARGS__)

/* Where a path leads, without the sysroot's prefix; NULL if nowhere, or out of the sysroot. */
const char *follow_links(struct gatherer *gatherer, const char *path);

/* A file's first `most` bytes. NULL with errno set on failure. */
char *fetch_bytes(struct gatherer *gatherer, const char *path, size_t most, size_t *length);

/* A file without the white space at its end. NULL with errno set on failure. */
char *fetch_text(struct gatherer *gatherer, const char *path);

/* The names in a directory; none on failure. */
struct words *fetch_names(struct gatherer *gatherer, const char *directory);

/* Keep a value; or for NULL errno, unless that says that the file is absent. Returns `value`. */
const char *keep_value(struct gatherer *gatherer, const char *path, hwloc_const_bitmap_t members,
                       const char *value);

/* Read a file and keep it. Returns its text or NULL. */
const char *keep_file(struct gatherer *gatherer, const char *path);

/* The same for one member of a path with `#`. */
const char *keep_member(struct gatherer *gatherer, const char *path, int member);

/* The same for each of the blank-separated names in a directory. */
void keep_files(struct gatherer *gatherer, const char *directory, const char *names);

/* Note that a directory is there, if it is. */
void keep_directory(struct gatherer *gatherer, const char *directory);

/* Keep what a capture has under a /jobvet path. False if it has to be worked out. */
bool keep_captured(struct gatherer *gatherer, const char *path);

/* The stages. One that is long lists its items first, and then reads them one at a time. */

/* processor.c */
void read_processor(struct gatherer *gatherer);
struct words *list_policies(struct gatherer *gatherer);
void read_policy(struct gatherer *gatherer, const char *name);
struct words *list_cpus(struct gatherer *gatherer);
void read_cpu(struct gatherer *gatherer, const char *number);
void recount_processor(struct gatherer *gatherer);

/* system.c */
void read_kernel(struct gatherer *gatherer);
void read_firmware(struct gatherer *gatherer);
bool read_process(struct gatherer *gatherer, const char *process); /* false if it has gone */
struct words *list_interrupts(struct gatherer *gatherer);
void read_interrupt(struct gatherer *gatherer, const char *number);

/* pci.c */
struct words *list_pci(struct gatherer *gatherer);
void read_pci(struct gatherer *gatherer, const char *address);

/* Keep under `path` the address of the PCI device that a sysfs directory belongs to. */
void keep_pci_owner(struct gatherer *gatherer, const char *path, const char *directory);

/* network.c */
struct words *list_rdma(struct gatherer *gatherer);
void read_rdma(struct gatherer *gatherer, const char *name);
struct words *list_interfaces(struct gatherer *gatherer);
void read_interface(struct gatherer *gatherer, const char *name);
void recount_network(struct gatherer *gatherer);
