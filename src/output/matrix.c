#include "base/units.h"
#include "output/numa.h"

enum { LABEL_END = 20, CELL_WIDTH = 8, CELLS_ACROSS = (PAGE_WIDTH - LABEL_END) / CELL_WIDTH };

static const json_t *cell_at(json_t *cells, int cpu_node, int memory_node)
{
    json_each (cell, cells)
        if (json_get_int(cell, "cpu_node") == cpu_node &&
            json_get_int(cell, "memory_node") == memory_node)
            return cell;
    return NULL;
}

static void print_block(struct page *page, json_t *cells, hwloc_const_bitmap_t rows,
                        hwloc_const_bitmap_t columns, const char *key, double unit)
{
    int end = LABEL_END;
    page_right(page, LABEL_END, "memory of node");
    cpus_each (to, columns)
        page_right(page, end += CELL_WIDTH, pool_printf(page->pool, "%d", to));
    page_newline(page);
    cpus_each (from, rows) {
        end = LABEL_END;
        page_put(page, PLAIN, "  CPUs of node %d", from);
        cpus_each (to, columns) {
            const json_t *cell = cell_at(cells, from, to);
            page_right(page, end += CELL_WIDTH,
                       json_has(cell, key)
                           ? pool_printf(page->pool, "%.1f", json_get_number(cell, key) / unit)
                           : "-");
        }
        page_newline(page);
    }
}

static void print_table(struct page *page, json_t *cells, const char *key, double unit)
{
    hwloc_bitmap_t rows = cpus_empty(page->pool);
    hwloc_bitmap_t columns = cpus_empty(page->pool);
    json_each (cell, cells) {
        cpus_set(rows, json_get_int(cell, "cpu_node"));
        cpus_set(columns, json_get_int(cell, "memory_node"));
    }
    hwloc_bitmap_t block = cpus_empty(page->pool);
    cpus_each (node, columns) {
        cpus_set(block, node);
        if (cpus_count(block) < CELLS_ACROSS && node != hwloc_bitmap_last(columns))
            continue;
        print_block(page, cells, rows, block, key, unit);
        hwloc_bitmap_zero(block);
    }
}

void print_matrix(struct page *page, const json_t *document)
{
    json_t *cells = json_object_get(document, "cells");
    page_flow(
        page, BOLD, 0, "jobvet numa: %s, reading %s with %s loads", json_get_text(document, "host"),
        format_bytes(json_get_number(document, "bytes")).text, json_get_text(document, "vectors"));
    page_newline(page);
    json_each (node, json_object_get(document, "nodes")) {
        hwloc_const_bitmap_t cpus = cpus_parse(page->pool, json_get_text(node, "cpus"));
        if (cpus_count(cpus))
            page_line(page, 2, "Node %d reads with %d thread%s, on %s.",
                      (int)json_get_int(node, "node"), cpus_count(cpus), plural(cpus_count(cpus)),
                      cpus_phrase(page->pool, "CPU", cpus));
    }
    page_heading(page, "Read bandwidth, GB/s");
    print_table(page, cells, "bytes_per_second", 1e9);
    page_heading(page, "Idle latency, ns");
    print_table(page, cells, "latency_ns", 1);
    struct words *said = pool_words(page->pool);
    json_each (cell, cells) {
        const char *why = json_get_text(cell, "unavailable");
        if (why && !words_have(said, why)) {
            words_add(said, why);
            page_line(page, 0, "Not measured: %s.", why);
        }
    }
    json_each (note, json_object_get(document, "notes")) {
        page_newline(page);
        page_line(page, 0, "%s", json_string_value(note));
    }
}
