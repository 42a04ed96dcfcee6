#include "sources/symbols.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"

#ifdef HAVE_LIBDW

#include <elfutils/libdwfl.h>

static Dwfl *session;
static Dwfl_Module *module;
static char *loaded_object;

/* libdw's own search goes through the whole symbol table for each address, and the job's end waits
 * for that. */
struct function {
    GElf_Addr start;
    GElf_Xword size;
    const char *name;
};
static VEC(struct function) functions;

void symbols_release(void)
{
    dwfl_end(session);
    session = NULL;
    module = NULL;
    functions.count = 0;
    replace_string(&loaded_object, NULL);
}

static void load(const char *object)
{
    /* The standard search would go on to load a debuginfod client and ask the network. */
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    symbols_release();
    loaded_object = xstrdup(object);
    /* The job names the object, and opening a pipe would never return. */
    struct stat status;
    if (stat(object, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    session = dwfl_begin(&callbacks);
    if (session) {
        module = dwfl_report_elf(session, object, object, -1, 0, true);
        dwfl_report_end(session, NULL, NULL);
    }
    for (int i = 1, count = module ? dwfl_module_getsymtab(module) : 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
            *vec_add(&functions) = (struct function){start, symbol.st_size, name};
    }
}

/* Global names follow the local ones, and are the better known. */
static const char *find_function(GElf_Addr address)
{
    for (size_t i = functions.count; i-- > 0;)
        if (address - functions.at[i].start < functions.at[i].size)
            return functions.at[i].name;
    return NULL;
}

static Dwarf_Line *find_line(Dwarf_Addr address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);
    if (unit && dwarf_haspc(unit, address - bias) > 0)
        return dwarf_getsrc_die(unit, address - bias);
    /* clang writes no index of addresses. */
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0)
            return dwarf_getsrc_die(unit, address - bias);
    return NULL;
}

struct source_place symbols_find_call(const char *object, uint64_t offset)
{
    struct source_place place = {.line = -1};
    if (!same(object, loaded_object))
        load(object);
    if (!module)
        return place;
    Dwarf_Addr call = offset - 1; /* The return address may belong to the next line. */
    replace_string(&place.symbol, find_function(call));
    Dwarf_Line *line = find_line(call);
    if (line && dwarf_lineno(line, &place.line) == 0)
        replace_string(&place.file, dwarf_linesrc(line, NULL, NULL));
    return place;
}

bool symbols_available(void)
{
    return true;
}

#else

struct source_place symbols_find_call(const char *object, uint64_t offset)
{
    (void)object, (void)offset;
    return (struct source_place){.line = -1};
}

void symbols_release(void)
{
}

bool symbols_available(void)
{
    return false;
}

#endif
