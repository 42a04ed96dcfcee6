/* stdio. glibc's streams reach the kernel through tables of functions, where preloading cannot get
 * in between, so three entries of those tables are replaced. That counts the requests that a file
 * system really gets, and leaves printf() and getc() as fast as they were. */
#include <fcntl.h>
#include <stdio.h>

#include "probe/files.h"
#include "probe/objects.h"

/* The length of struct _IO_jump_t, which is part of glibc's ABI. */
enum { TABLE_ENTRIES = 21 };

static long (*real_read)(FILE *, void *, long);
static long (*real_write)(FILE *, const void *, long);
static int (*real_close)(FILE *);

static bool is_counted(const FILE *stream)
{
    return files_on() && volume_of_descriptor(stream->_fileno) >= VOLUME_FIRST;
}

static long read_stream(FILE *stream, void *bytes, long size)
{
    if (!is_counted(stream))
        return real_read(stream, bytes, size);
    uint64_t start = read_ticks();
    long result = real_read(stream, bytes, size);
    files_count_transfer(FILE_READS, stream->_fileno, result, ticks_since(start));
    return result;
}

static long write_stream(FILE *stream, const void *bytes, long size)
{
    if (!is_counted(stream))
        return real_write(stream, bytes, size);
    uint64_t start = read_ticks();
    long result = real_write(stream, bytes, size);
    files_count_transfer(FILE_WRITES, stream->_fileno, result, ticks_since(start));
    return result;
}

static int close_stream(FILE *stream)
{
    if (!files_on())
        return real_close(stream);
    unsigned volume = descriptor_closing(stream->_fileno);
    uint64_t start = read_ticks();
    int result = real_close(stream);
    files_count_metadata(FILE_CLOSES, volume, ticks_since(start), false);
    return result;
}

/* An entry that is not glibc's own is another tool's, and stays. Returns how many were replaced. */
static int replace_entries(void **table)
{
    int replaced = 0;
    for (void **entry = table; entry < table + TABLE_ENTRIES; entry++) {
        void *ours = *entry == (void *)real_read    ? (void *)read_stream
                     : *entry == (void *)real_write ? (void *)write_stream
                     : *entry == (void *)real_close ? (void *)close_stream
                                                    : NULL;
        if (ours)
            __atomic_store_n(entry, ours, __ATOMIC_RELEASE);
        replaced += ours != NULL;
    }
    return replaced;
}

static bool hook(const struct link_map *libc)
{
    void **narrow = elf_lookup(libc, "_IO_file_jumps");
    void **wide = elf_lookup(libc, "_IO_wfile_jumps");
    real_read = elf_lookup(libc, "_IO_file_read");
    real_write = elf_lookup(libc, "_IO_file_write");
    real_close = elf_lookup(libc, "_IO_file_close");
    if (!narrow || !wide || !real_read || !real_write || !real_close)
        return false;
    if (!elf_set_writable(libc, narrow, true))
        return false;
    int replaced = replace_entries(narrow) + replace_entries(wide);
    elf_set_writable(libc, narrow, false);
    return replaced == 6;
}

void streams_hook(void)
{
    static atomic_bool tried;
    if (tried || atomic_exchange(&tried, true))
        return;
    const struct link_map *libc = _r_debug.r_map;
    while (libc && !elf_lookup(libc, "gnu_get_libc_version"))
        libc = libc->l_next;
    if (!libc || !hook(libc))
        probe.channel->file_flags |= FILES_INCOMPLETE;
}

static long opening(const struct file_call *call, long path)
{
    streams_hook();
    uint64_t start = read_ticks();
    FILE *stream = (FILE *)call_real(call);
    files_count_open(stream ? stream->_fileno : -1, AT_FDCWD, (const char *)path, start);
    return (long)stream;
}

/* freopen() keeps the descriptor's number, and closes it if it fails. */
static long reopening(const struct file_call *call)
{
    const FILE *stream = (const FILE *)call->word[2];
    files_count_metadata(FILE_CLOSES, descriptor_closing(stream->_fileno), 0, false);
    return opening(call, call->word[0]);
}

FILE_WRAPPER(fopen, opening(&call, a))
FILE_WRAPPER(fopen64, opening(&call, a))
FILE_WRAPPER(tmpfile, opening(&call, 0))
FILE_WRAPPER(tmpfile64, opening(&call, 0))
FILE_WRAPPER(freopen, reopening(&call))
FILE_WRAPPER(freopen64, reopening(&call))
FILE_WRAPPER(fdopen, (streams_hook(), call_real(&call)))
