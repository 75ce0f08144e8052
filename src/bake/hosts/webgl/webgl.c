/* The webgl host: the gl host's shaders and weights inside one JavaScript module, and a page that uses it. */
#include <stdlib.h>
#include <string.h>

#include "bake/hosts/host.h"
#include "bake/vision/vision.h"
#include "base/embedded.h"

static const char *result_shader(const Bake *bake)
{
    Text result = {.arena = bake->arena}, shader = {.arena = bake->arena};
    pictures_print_result(&result, bake->plan, &(PlanStyle){0});
    embedded_fill(&shader, "bake/hosts/webgl/result.glsl",
                  (Blank[]){{"picture", bake->picture_glsl}, {"result", result.data}, {0}});
    return shader.data;
}

/* The manifest, with the files that it names moved into it. */
static json_t *describe_model(Bake *bake)
{
    uint32_t first = bake->files.count;
    json_t *model = host_gl_add_network(bake), *files = json_object();
    const char *weights = json_string_value(json_object_get(json_object_get(model, "weights"), "file"));
    for (uint32_t i = first; i < bake->files.count; i++) {
        const BakedFile *file = &bake->files.items[i];
        Text text = {.arena = bake->arena};
        (strcmp(file->path, weights) == 0 ? text_append_base64 : text_append)(&text, file->bytes, file->size);
        json_object_set_new(files, file->path, json_string(text.data));
    }
    bake->files.count = first;
    if (bake->pictures && bake->pictures->result.channels)
        json_object_set_new(files, "result", json_string(result_shader(bake)));
    json_object_set_new(model, "files", files);
    return model;
}

/* In JSON a "<" can only be inside a string. Spelled as an escape, it cannot end the page's script. */
static const char *as_script(Arena *arena, const char *json)
{
    Text script = {.arena = arena};
    for (const char *open; (open = strchr(json, '<')); json = open + 1)
        text_print(&script, "%.*s\\u003c", (int)(open - json), json);
    text_append(&script, json, strlen(json));
    return script.data;
}

bool host_webgl(Bake *bake, ShoalError *error)
{
    json_t *model = describe_model(bake);
    char *json = json_dumps(model, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(model);
    if (!json)
        return fail_memory(error);

    Text module = {.arena = bake->arena}, page = {.arena = bake->arena};
    embedded_fill(&module, "bake/hosts/webgl/network.js",
                  (Blank[]){{"model", as_script(bake->arena, json)}, {0}});
    embedded_fill(&page, "bake/hosts/webgl/index.html",
                  (Blank[]){{"name", bake->name},
                            {"module", module.data},
                            {"viewer", embedded_text("bake/hosts/webgl/viewer.js")},
                            {0}});
    free(json);
    bake_add_file(bake, "network.js", module.data, module.length);
    bake_add_file(bake, "index.html", page.data, page.length);
    text_print(&bake->notes, "Open index.html in a browser, or import network.js in a page of your own.\n");
    return true;
}
