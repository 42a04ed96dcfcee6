#include "sources/build_id.h"

#include <string.h>
#include <unistd.h>

#include "protocol/build_id.h"

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
    return offset < INT64_MAX / 2 && pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

char *build_id_of_process(const struct sysroot *root, int pid)
{
    int fd = sysroot_open(root, "/proc/%d/exe", pid);
    if (fd < 0)
        return NULL;
    char id[BUILD_ID_ROOM] = {0};
    ElfW(Ehdr) header;
    bool is_elf = read_at(fd, &header, sizeof(header), 0) &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                  header.e_phentsize == sizeof(ElfW(Phdr));
    for (size_t i = 0; is_elf && !*id && i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        unsigned char notes[4096];
        if (!read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)))
            break;
        segment.p_filesz = MIN(segment.p_filesz, sizeof(notes));
        if (segment.p_type == PT_NOTE && read_at(fd, notes, segment.p_filesz, segment.p_offset))
            build_id_put(id, &segment, notes);
    }
    close(fd);
    return *id ? xstrdup(id) : NULL;
}
