/* The report as one web page that needs no other file and no network: see docs/web.md. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Write the page to `path`, or to stdout for "-". Lines of text that the page shows as the terminal
 * does are added to `report`. Returns 0 or -1. */
int html_write(const char *path, json_t *report, struct error *error);
