/* The GNU build id of a program or library, which changes with every change to its code. */
#pragma once

#include <link.h>

#include "protocol/raw.h"

enum { BUILD_ID_BYTES = 32, BUILD_ID_ROOM = 2 * BUILD_ID_BYTES + 1 };

/* Look in the content of a PT_NOTE segment. Writes the id in hexadecimal with no NUL, and returns
 * its end: that is `to` if there is none. */
static inline char *build_id_put(char *to, const ElfW(Phdr) * segment, const unsigned char *notes)
{
    size_t slack = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) + sizeof("GNU") <= segment->p_filesz;) {
        ElfW(Nhdr) note;
        raw_copy(&note, notes + at, sizeof(note));
        size_t name = at + sizeof(note);
        size_t id = (name + note.n_namesz + slack) & ~slack;
        if (id + note.n_descsz > segment->p_filesz)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
            raw_same("GNU", (const char *)notes + name)) {
            for (size_t i = 0; i < note.n_descsz && i < BUILD_ID_BYTES; i++)
                to = raw_put_hex(to, notes[id + i], 2);
            break;
        }
        at = (id + note.n_descsz + slack) & ~slack;
    }
    return to;
}
