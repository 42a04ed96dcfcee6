#include "probe/elf.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "protocol/raw.h"

#if defined(__x86_64__)
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, GLOB_DAT = R_X86_64_GLOB_DAT, ABSOLUTE = R_X86_64_64 };
#else
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, GLOB_DAT = R_AARCH64_GLOB_DAT, ABSOLUTE = R_AARCH64_ABS64 };
#endif

enum { HIDDEN_VERSION = 0x8000 };

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
    const Elf64_Half *versions;
    const Elf64_Rela *calls;
    const Elf64_Rela *data;
    size_t call_count;
    size_t data_count;
    size_t relative_count;
};

static void read_tables(struct tables *tables, uintptr_t base, const Elf64_Dyn *entry)
{
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader makes these absolute, except where the section is read-only, as in the vDSO.
         */
        uintptr_t value = entry->d_un.d_ptr;
        const void *address = (const void *)(value < base ? base + value : value);
        switch (entry->d_tag) {
        case DT_SYMTAB:
            tables->symbols = address;
            break;
        case DT_STRTAB:
            tables->names = address;
            break;
        case DT_GNU_HASH:
            tables->gnu_hash = address;
            break;
        case DT_HASH:
            tables->old_hash = address;
            break;
        case DT_VERSYM:
            tables->versions = address;
            break;
        case DT_JMPREL:
            tables->calls = address;
            break;
        case DT_RELA:
            tables->data = address;
            break;
        case DT_PLTRELSZ:
            tables->call_count = value / sizeof(Elf64_Rela);
            break;
        case DT_RELASZ:
            tables->data_count = value / sizeof(Elf64_Rela);
            break;
        case DT_RELACOUNT:
            tables->relative_count = value;
            break;
        default:
            break;
        }
    }
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC &&
           !(tables->versions && tables->versions[index] & HIDDEN_VERSION) &&
           raw_same(tables->names + symbol->st_name, name);
}

static uint32_t search_gnu_hash(const struct tables *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *head = tables->gnu_hash; /* buckets, first symbol, filter words, shift */
    const uint32_t *buckets = head + 4 + (size_t)head[2] * 2;
    const uint32_t *chain = buckets + head[0];
    for (uint32_t index = head[0] ? buckets[hash % head[0]] : 0; index && index >= head[1];
         index++) {
        uint32_t link = chain[index - head[1]];
        if ((link | 1) == (hash | 1) && defines(tables, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t search_old_hash(const struct tables *tables, const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *head = tables->old_hash; /* buckets, symbols */
    uint32_t index = head[0] ? head[2 + hash % head[0]] : 0;
    while (index && !defines(tables, index, name))
        index = head[2 + head[0] + index];
    return index;
}

void *elf_lookup(const struct link_map *object, const char *name)
{
    struct tables tables = {0};
    read_tables(&tables, object->l_addr, object->l_ld);
    if (!tables.symbols || !tables.names || !(tables.gnu_hash || tables.old_hash))
        return NULL;
    uint32_t index =
        tables.gnu_hash ? search_gnu_hash(&tables, name) : search_old_hash(&tables, name);
    return index ? (void *)(object->l_addr + tables.symbols[index].st_value) : NULL;
}

bool elf_imports(const struct link_map *object, const char *name)
{
    struct tables tables = {0};
    read_tables(&tables, object->l_addr, object->l_ld);
    for (size_t i = tables.relative_count; tables.data && tables.symbols && i < tables.data_count;
         i++)
        if (raw_same(tables.names + tables.symbols[ELF64_R_SYM(tables.data[i].r_info)].st_name,
                     name))
            return true;
    return false;
}

/* The program header of a type, and for `address` other than 0 the one that holds it. */
static const Elf64_Phdr *segment_of(const struct dl_phdr_info *object, uint32_t type,
                                    uintptr_t address)
{
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (!address || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

static void write_slot(const struct dl_phdr_info *object, uintptr_t slot, void *value)
{
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = slot & -page_size;
    /* The loader protects the whole pages of RELRO, and leaves its last partial page writable. */
    const Elf64_Phdr *relro = segment_of(object, PT_GNU_RELRO, slot);
    bool locked = relro && page + page_size <= object->dlpi_addr + relro->p_vaddr + relro->p_memsz;
    if (locked && raw(SYS_mprotect, page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n((void **)slot, value, __ATOMIC_RELEASE);
    if (locked)
        raw(SYS_mprotect, page, page_size, PROT_READ);
}

bool elf_set_writable(const struct link_map *library, const void *start, bool writable)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)library->l_addr;
    if (!header) /* prelinked */
        return false;
    struct dl_phdr_info object = {.dlpi_addr = library->l_addr,
                                  .dlpi_phdr = (const void *)(library->l_addr + header->e_phoff),
                                  .dlpi_phnum = header->e_phnum};
    const Elf64_Phdr *home = segment_of(&object, PT_LOAD, (uintptr_t)start);
    const Elf64_Phdr *relro = segment_of(&object, PT_GNU_RELRO, (uintptr_t)start);
    if (!home || !(home->p_flags & PF_W) || !relro)
        return home && home->p_flags & PF_W;
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t first = (library->l_addr + relro->p_vaddr) & -page_size;
    uintptr_t last = (library->l_addr + relro->p_vaddr + relro->p_memsz) & -page_size;
    /* All of it, and unlike its neighbours: splitting and merging mappings doubles the cost. What
     * may be written can be read on both architectures. */
    return last <= first ||
           raw(SYS_mprotect, first, last - first, writable ? PROT_WRITE : PROT_READ) == 0;
}

static void patch_one(const struct dl_phdr_info *object, const struct tables *tables,
                      const Elf64_Rela *relocation, elf_redirect *redirect)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
    if ((type != JUMP_SLOT && type != GLOB_DAT && type != ABSOLUTE) || relocation->r_addend ||
        symbol->st_shndx != SHN_UNDEF)
        return;
    uintptr_t slot = object->dlpi_addr + relocation->r_offset;
    const Elf64_Phdr *home = segment_of(object, PT_LOAD, slot);
    if (!home || !(home->p_flags & PF_W) || slot % sizeof(void *))
        return;
    void *bound = *(void **)slot;
    if (!bound) /* a weak reference that found nothing, and must stay so */
        return;
    bool lazy = type == JUMP_SLOT && segment_of(object, PT_LOAD, (uintptr_t)bound);
    void *wrapper = redirect(tables->names + symbol->st_name, lazy ? NULL : bound);
    if (wrapper)
        write_slot(object, slot, wrapper);
}

void elf_patch(const struct dl_phdr_info *object, elf_redirect *redirect)
{
    const Elf64_Phdr *dynamic = segment_of(object, PT_DYNAMIC, 0);
    struct tables tables = {0};
    if (dynamic)
        read_tables(&tables, object->dlpi_addr,
                    (const Elf64_Dyn *)(object->dlpi_addr + dynamic->p_vaddr));
    if (!tables.symbols || !tables.names)
        return;
    for (size_t i = 0; tables.calls && i < tables.call_count; i++)
        patch_one(object, &tables, &tables.calls[i], redirect);
    for (size_t i = tables.relative_count; tables.data && i < tables.data_count; i++)
        patch_one(object, &tables, &tables.data[i], redirect);
}
