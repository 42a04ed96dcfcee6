/* Which builds of which files the process runs. They are read from memory, so the file system is
 * not asked, and a file that is replaced during the job does not mislead. */
#pragma once

#include <link.h>

/* Note one loaded object, and send what has been noted. The caller holds the loader's lock. */
void software_add(const struct dl_phdr_info *object);
void software_send(void);
