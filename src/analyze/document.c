#include "analyze/document.h"

#include "base/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DOCUMENT_BYTES = 256 << 20 };

json_t *document_parse(const char *name, const char *text, ShoalError *error)
{
    json_error_t fault;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(root))
        return root;
    if (root)
        fail_file(error, name, "expected a JSON object");
    else
        fail_in(error, &(SourceFile){name, text}, fault.line > 0 ? (uint32_t)fault.line : 0,
                fault.column > 0 ? (uint32_t)fault.column : 0, "%s", fault.text);
    json_decref(root);
    return NULL;
}

json_t *document_read(const char *path, ShoalError *error)
{
    Arena arena = {0};
    size_t size;
    const char *bytes = file_read_into(&arena, path, MAX_DOCUMENT_BYTES, &size, error);
    json_t *root = bytes ? document_parse(path, encoding_to_utf8(&arena, bytes, size, NULL), error) : NULL;
    arena_free(&arena);
    return root;
}

json_t *document_string(const char *bytes)
{
    Arena arena = {0};
    json_t *string = json_string(bytes);
    if (!string)
        string = json_string(encoding_to_utf8(&arena, bytes, strlen(bytes), NULL));
    arena_free(&arena);
    return string;
}

void document_set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(isfinite(value) ? value : 0));
}

bool document_print(const json_t *root, int indent, Text *text, ShoalError *error)
{
    char *json = json_dumps(root, JSON_INDENT(indent) | JSON_REAL_PRECISION(7));
    if (!json)
        return fail_memory(error);
    text_print(text, "%s\n", json);
    free(json);
    return true;
}

static bool lacks_waves(const json_t *entry)
{
    return strcmp(document_text(entry, "bottleneck"), "too few waves") == 0;
}

const char *document_limit(const json_t *entry)
{
    const json_t *passes = json_object_get(entry, "passes"), *slowest = entry;
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        if (lacks_waves(pass) &&
            (slowest == entry || document_number(pass, "draw_ms") > document_number(slowest, "draw_ms")))
            slowest = pass;
    }
    bool is_full = document_number(slowest, "fill") >= 1 &&
                   strcmp(document_text(json_object_get(slowest, "occupancy"), "limit"), "none") == 0;
    return lacks_waves(entry) && is_full ? "latency" : document_text(entry, "bottleneck");
}
