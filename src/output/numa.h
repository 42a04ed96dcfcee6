/* NUMA as text: the report's section, and what `jobvet numa` measured. */
#pragma once

#include "output/page.h"

/* memory.c */
void print_memory_placement(struct page *page, const json_t *report);

/* matrix.c */
void print_matrix(struct page *page, const json_t *document);
