/* Reading a JSON file that a person may have edited, and handing out reports. */
#ifndef SHOAL_ANALYZE_DOCUMENT_H
#define SHOAL_ANALYZE_DOCUMENT_H

#include "base/text.h"
#include "os/file.h"

#include <jansson.h>

/* Both return an object, or NULL with the place of the fault. */
json_t *document_parse(const char *name, const char *text, ShoalError *error);
json_t *document_read(const char *path, ShoalError *error);

/* A JSON string from any bytes: what is not UTF-8 becomes U+FFFD. */
json_t *document_string(const char *bytes);

bool document_print(const json_t *root, int indent, Text *text, ShoalError *error);
static inline double document_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* JSON has no infinities. */
void document_set_number(json_t *object, const char *key, double value);

/* Empty when there is no such string. */
static inline const char *document_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The bottleneck of a report's machine or pass, in words for people. What the JSON calls "too few waves" is
 * "latency" where the machine already holds all the waves that it can. */
const char *document_limit(const json_t *entry);

#endif
