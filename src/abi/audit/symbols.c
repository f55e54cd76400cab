#define _GNU_SOURCE
#include "symbols.h"

#include <stdint.h>
#include <string.h>

static const ElfW(Dyn) * entry_of(const struct link_map* library, ElfW(Sxword) tag) {
    for (const ElfW(Dyn)* entry = library->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return entry;
    }
    return NULL;
}

// The loader has added the library's address already, unless the dynamic section is read-only.
static const void* table_of(const struct link_map* library, ElfW(Sxword) tag) {
    const ElfW(Dyn)* entry = entry_of(library, tag);
    if (entry == NULL) return NULL;
    return (const void*)(entry->d_un.d_ptr + (entry->d_un.d_ptr < library->l_addr ? library->l_addr : 0));
}

const char* soname_of(const struct link_map* library) {
    const char* strings = table_of(library, DT_STRTAB);
    const ElfW(Dyn)* entry = entry_of(library, DT_SONAME);
    return strings != NULL && entry != NULL ? strings + entry->d_un.d_val : NULL;
}

struct gnu_hash_table {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
    ElfW(Addr) filter[];  // Then each bucket's first symbol, and each symbol's hash, which is odd for a bucket's last.
};

bool defines(const struct link_map* library, const char* name) {
    const struct gnu_hash_table* table = table_of(library, DT_GNU_HASH);
    const ElfW(Sym)* symbols = table_of(library, DT_SYMTAB);
    const char* strings = table_of(library, DT_STRTAB);
    if (table == NULL || symbols == NULL || strings == NULL || table->bucket_count == 0) return false;
    const uint32_t* buckets = (const uint32_t*)(table->filter + table->filter_words);
    const uint32_t* hashes = buckets + table->bucket_count;

    uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = (hash * 33) + (unsigned char)*letter;
    for (uint32_t i = buckets[hash % table->bucket_count]; i != 0; ++i) {
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(strings + symbols[i].st_name, name) == 0) return true;
        if (hashes[i - table->first_symbol] % 2 != 0) break;
    }
    return false;
}
