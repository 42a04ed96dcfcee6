/* Reading and patching one loaded object through its dynamic section. dlsym() and dlopen() cannot
 * be used: they break a process whose libraries are not initialised yet, and clear dlerror(). */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The default version of a symbol that the object defines, or NULL. */
void *elf_lookup(const struct link_map *object, const char *name);

/* Whether the object takes the address of `name` from another. */
bool elf_imports(const struct link_map *object, const char *name);

/* Says what a reference to `name` should lead to, or NULL to leave it. `bound` is what it leads to
 * now, or NULL if the loader has not resolved it yet. */
typedef void *elf_redirect(const char *name, void *bound);

/* Offer each reference that the object makes to another object's symbol. */
void elf_patch(const struct dl_phdr_info *object, elf_redirect *redirect);

/* Let the part of a library's data that holds `start` be written, or protect it again as the loader
 * did. False if that fails. */
bool elf_set_writable(const struct link_map *library, const void *start, bool writable);
