/* The page is page.html with the results in it as JSON. Its script makes text nodes only, so a user's source
 * is never read as markup. */
#include "analyze/analysis.h"

#include "base/embedded.h"

#include <png.h>
#include <stdlib.h>

enum { MAX_PICTURE_SIDE = 960 };

/* A large picture keeps every few pixels. */
static json_t *describe_picture(const uint8_t *pixels, uint32_t width, uint32_t height, Arena *arena)
{
    size_t step = ((width > height ? width : height) + MAX_PICTURE_SIDE - 1) / MAX_PICTURE_SIDE;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (uint32_t)((width + step - 1) / step),
                       .height = (uint32_t)((height + step - 1) / step),
                       .format = PNG_FORMAT_RGB};
    uint8_t *kept = arena_alloc(arena, PNG_IMAGE_SIZE(image));
    for (size_t y = 0; y < image.height; y++)
        for (size_t x = 0; x < image.width; x++)
            memcpy(kept + 3 * (y * image.width + x), pixels + 4 * step * (y * width + x), 3);
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *encoded = arena_alloc(arena, size);
    if (!png_image_write_to_memory(&image, encoded, &size, 0, kept, 0, NULL))
        return json_null();
    Text address = {.arena = arena};
    text_print(&address, "data:image/png;base64,");
    text_append_base64(&address, encoded, size);
    return json_string(address.data);
}

static json_t *describe_heat(const Profile *profile)
{
    json_t *costs = json_array(), *utilizations = json_array();
    for (uint32_t i = 0; i < profile->columns * profile->rows; i++) {
        json_array_append_new(costs, json_real(profile->tiles[i].cost));
        json_array_append_new(utilizations, json_real(profile->tiles[i].utilization));
    }
    return json_pack("{si si so so}", "columns", profile->columns, "rows", profile->rows, "cost", costs,
                     "utilization", utilizations);
}

static void add_sources(json_t *sources, const SourceMap *map)
{
    for (const SourceFile *file = map->files.items; file < map->files.items + map->files.count; file++) {
        json_t *name = document_string(file->name);
        if (file->text)
            json_object_set_new(sources, json_string_value(name), document_string(file->text));
        json_decref(name);
    }
}

json_t *report_page(Analyzer *analyzer, const uint8_t *picture)
{
    const Pipeline *pipeline = analyzer->pipeline;
    const char *name = analyzer->name ? analyzer->name : "";
    json_t *heat = json_array(), *sources = json_object();
    for (uint32_t i = 0; i < analyzer->draws.count; i++)
        json_array_append_new(heat, describe_heat(&analyzer->draws.items[i].work->profile));
    for (uint32_t i = 0; i < analyzer->shaders.count; i++)
        add_sources(sources, &analyzer->shaders.items[i]->original->source);
    return json_pack("{so so so so}", "name", document_string(name), "heat", heat, "sources", sources,
                     "picture",
                     picture ? describe_picture(picture, pipeline->width, pipeline->height, &analyzer->arena)
                             : json_null());
}

/* Gives a machine and each of its passes the words that the table has for their bottlenecks. */
static void add_limits(json_t *entry)
{
    json_object_set_new(entry, "limit", json_string(document_limit(entry)));
    json_t *passes = json_object_get(entry, "passes");
    for (size_t i = 0; i < json_array_size(passes); i++)
        add_limits(json_array_get(passes, i));
}

bool report_html(const ShoalAnalysis *analysis, Text *text, ShoalError *error)
{
    json_t *machines = json_deep_copy(analysis->machines), *machine;
    const char *name;
    json_object_foreach(machines, name, machine)
    {
        add_limits(machine);
    }
    json_t *both = json_pack("{so sO ss}", "machines", machines, "page", analysis->page, "featured",
                             report_featured(analysis->machines));
    char *json = json_dumps(both, JSON_COMPACT | JSON_REAL_PRECISION(5));
    json_decref(both);
    if (!json)
        return fail_memory(error);
    /* Only a string can hold a '<', and only that can end the script element. */
    Text data = {.arena = text->arena};
    for (const char *rest = json; *rest; rest += *rest != 0) {
        size_t length = strcspn(rest, "<");
        text_append(&data, rest, length);
        rest += length;
        text_print(&data, "%s", *rest ? "\\u003c" : "");
    }
    free(json);
    embedded_fill(text, "analyze/page.html", (Blank[]){{"data", data.data}, {0}});
    return true;
}
