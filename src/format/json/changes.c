/* A comparison as data. docs/diff.md describes it. */
#include <stdlib.h>

#include "analysis/diff_functions.h"
#include "format/common/codecs.h"
#include "format/json/emit.h"

static void put_change(FILE *out, const char *key, struct change change)
{
    fprintf(out, "\"%s\":{\"before\":%.9g,\"after\":%.9g,\"change\":%.9g,\"noise\":%s}", key,
            change.base, change.now, change.delta, change.noise ? "true" : "false");
}

static void put_functions(FILE *out, const struct diff *diff, size_t pool)
{
    size_t count = 0;
    struct diff_row *rows = diff_functions(diff, pool, &count);
    fputs("\"functions\":[", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n{\"name\":" : "\n{\"name\":", out);
        emit_printable(out, profile_text(diff->profile, rows[i].name));
        fputc(',', out);
        put_change(out, "self", rows[i].self);
        fputc(',', out);
        put_change(out, "total", rows[i].total);
        fputc('}', out);
    }
    fputc(']', out);
    free(rows);
}

static void put_pool(FILE *out, const struct diff *diff, size_t index)
{
    const struct diff_pool *pool = &diff->pools[index];
    fputs("{\"name\":", out);
    emit_printable(out, profile_text(diff->profile, pool->now->name));
    if (pool->process) {
        fputs(",\"process\":", out);
        emit_printable(out, profile_text(diff->profile, pool->process));
    }
    fprintf(out, ",\"members\":{\"before\":%u,\"after\":%u},", pool->base->members,
            pool->now->members);
    put_change(out, "total", diff_pool_change(diff, index));
    fputc(',', out);
    put_functions(out, diff, index);
    fputc('}', out);
}

void json_write_changes(FILE *out, const struct view *view)
{
    struct diff diff;
    diff_open(&diff, view);
    fprintf(out,
            "{\"format\":\"wallprof-changes\",\"version\":1,\n\"by\":\"%s\",\"unit\":\"%s\",\n",
            diff.by_time ? "time" : "share", diff.by_time ? "seconds" : "percent");
    put_change(out, "total", diff.total);
    fputs(",\n", out);
    put_functions(out, &diff, DIFF_MERGED);
    fputs(",\n\"threads\":[", out);
    for (size_t i = 0; i < diff.pool_count; i++) {
        fputs(i ? ",\n" : "\n", out);
        put_pool(out, &diff, i);
    }
    fputs("]}\n", out);
    diff_close(&diff);
}
