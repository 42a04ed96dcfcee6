/* The document of `jobvet compare` as text. */
#pragma once

#include "output/page.h"

void print_comparison(struct page *page, const json_t *comparison);
