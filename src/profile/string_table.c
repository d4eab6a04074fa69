#include "profile/string_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

enum {
    BLOCK_SIZE = 64 * 1024
};

struct string_block {
    struct string_block *older;
    size_t used, size;
    char bytes[];
};

void strings_init(struct string_table *table)
{
    *table = (struct string_table){0};
    ARRAY_PUSH(table->entries, table->count, table->capacity, (struct string_entry){.text = ""});
}

void strings_free(struct string_table *table)
{
    while (table->blocks) {
        struct string_block *older = table->blocks->older;
        free(table->blocks);
        table->blocks = older;
    }
    free(table->entries);
    id_index_free(&table->index);
}

static const char *store(struct string_table *table, const char *bytes, size_t length)
{
    struct string_block *block = table->blocks;
    if (!block || block->size - block->used <= length) {
        size_t size = length < BLOCK_SIZE ? BLOCK_SIZE : length + 1;
        block = must_malloc(sizeof *block + size);
        *block = (struct string_block){.older = table->blocks, .size = size};
        table->blocks = block;
    }
    char *copy = memcpy(block->bytes + block->used, bytes, length);
    copy[length] = '\0';
    block->used += length + 1;
    return copy;
}

string_id strings_intern(struct string_table *table, const char *bytes, size_t length)
{
    if (length == 0)
        return 0;
    uint64_t hash = hash_bytes(bytes, length);
    struct id_search search = id_index_search(&table->index, hash);
    for (string_id id; (id = id_index_next(&table->index, &search));) {
        const struct string_entry *entry = &table->entries[id];
        if (entry->length == length && memcmp(entry->text, bytes, length) == 0)
            return id;
    }
    string_id id = (string_id)table->count;
    struct string_entry entry = {.text = store(table, bytes, length), .length = length};
    ARRAY_PUSH(table->entries, table->count, table->capacity, entry);
    id_index_add(&table->index, hash, id);
    return id;
}

string_id strings_intern_text(struct string_table *table, const char *text)
{
    return text ? strings_intern(table, text, strlen(text)) : 0;
}
