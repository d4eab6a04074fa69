/* The container: a pickle, then a marker and the gzipped JSON. */
#include <string.h>

#include "format/common/codecs.h"
#include "format/gdbpmp/pickle.h"
#include "format/io/gzip.h"

/* PROTO 2, then a string that is pushed and popped. It shows that JSON follows, so that a file
 * that was truncated right after its pickle is not taken for one of gdbpmp's. */
static const char preamble[] = "\x80\x02U\x08wallprof0";
static const char marker[] = "\nwallprof-profile\n";

enum {
    GZIP_MAGIC_SIZE = 2
};

bool gdbpmp_sniff(struct bytes head)
{
    return head.length >= 2 && (unsigned char)head.data[0] == OP_PROTO && head.data[1] >= 2 &&
           head.data[1] <= 5;
}

static struct profile *read_trailer(struct byte_stream *input, struct bytes rest,
                                    struct error *error)
{
    struct profile *profile = NULL;
    if (rest.length < strlen(marker) + GZIP_MAGIC_SIZE) {
        error_set(error, "it is cut short");
    } else if (!bytes_start_with(rest, marker)) {
        error_set(error, "its marker is damaged");
    } else {
        byte_stream_skip(input, strlen(marker));
        profile = byte_stream_unpack(input, error) ? json_read(input, error) : NULL;
    }
    if (!profile)
        error_context(error, "the part after the pickle");
    if (!profile && !error->cure[0])
        error_cure(error, "the pickle is whole, so gdbpmp can still show the stacks");
    return profile;
}

struct profile *gdbpmp_read(struct byte_stream *input, struct error *error)
{
    struct bytes next;
    if (!byte_stream_peek(input, strlen(preamble), &next, error))
        return NULL;
    bool is_ours = bytes_start_with(next, preamble);

    struct objects objects;
    objects_init(&objects);
    /* Our pickle has a tree for each thread, so it may be far bigger than the profile. */
    objects.checks_only = is_ours;
    bool ok = pickle_read(input, &objects, error) &&
              byte_stream_peek(input, strlen(marker) + GZIP_MAGIC_SIZE, &next, error);
    is_ours = ok && (is_ours || bytes_start_with(next, marker));
    if (ok && !is_ours && next.length)
        ok = error_set(error, "unknown data follows the pickle");

    struct profile *profile = NULL;
    if (ok && !is_ours && objects_fill_profile(&objects, error)) {
        profile = objects.profile;
        objects.profile = NULL;
    }
    objects_free(&objects);
    return is_ours ? read_trailer(input, next, error) : profile;
}

void json_write_gzipped(FILE *out, const struct view *view)
{
    FILE *packed = gzip_open(out);
    json_write(packed, view);
    fclose(packed);
}

void gdbpmp_write(FILE *out, const struct view *view)
{
    fputs(preamble, out);
    pickle_write(out, view->profile);
    fputs(marker, out);
    json_write_gzipped(out, view);
}
