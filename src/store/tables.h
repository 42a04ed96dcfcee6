/* How the structs of rows.h map to SQL, for the writer and the reader. */
#pragma once

#include <sqlite3.h>

#include "store/rows.h"

enum { APPLICATION_ID = 0x6a766574 /* "jvet" */, FORMAT_VERSION = 1 };

enum column_type {
    COLUMN_NUMBER, /* NULL is UNKNOWN */
    COLUMN_TEXT,
    COLUMN_WORDS,
};

struct column {
    const char *name;
    enum column_type type;
    size_t offset;
};

struct table {
    const char *name;
    size_t row_size;
    const struct column *columns; /* ends with a NULL name */
};

extern const struct table tables[TABLES];
