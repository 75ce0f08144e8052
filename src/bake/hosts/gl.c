/* The gl host: GLSL ES 3.00, which desktop OpenGL and WebGL 2 both take, raw weights and a manifest.
 * docs/guides/bake.md describes the folder. Passes that differ only in their arguments share a shader. */
#include "bake/hosts/host.h"

#include "bake/plan/precision.h"
#include "bake/vision/vision.h"

#include <string.h>

#define WEIGHTS_NAME "weights.bin"
#define OTHER_PICTURE_FORMAT "picture_%u"

typedef struct {
    Bake *bake;
    json_t *files;         /* an array */
    json_t *indices;       /* into it, by source text */
    const bool *is_scores; /* by node index */
} Shaders;

static void print_sampler(Text *code, const char *sampler, const char *function)
{
    text_print(code, "uniform highp sampler2D %s;\n#define fetch_%s(texel) texelFetch(%s, texel, 0)\n",
               sampler, function, sampler);
}

static const char *shader_source(const Bake *bake, const PlanPass *pass, bool from_picture)
{
    Text code = {.arena = bake->arena};
    text_print(&code, "#version 300 es\nprecision highp float;\nprecision highp int;\n\nout vec4 shaded;\n");
    print_sampler(&code, "buffer_copy", "buffer");
    print_sampler(&code, "weights", "weights");
    for (uint32_t input = 0; input < PLAN_MAX_INPUTS; input++) {
        const char *name = arena_format(bake->arena, "input_%u", input);
        if (pass->inputs >> input & 1 && !(from_picture && input == pass->picture))
            print_sampler(&code, name, name);
    }
    if (from_picture && pass->picture)
        text_print(&code, "#define picture " OTHER_PICTURE_FORMAT "\n", pass->picture);
    text_print(&code, "%s\n", from_picture ? bake->picture_glsl : "");
    plan_print_pass(&code, bake->plan, pass, &(PlanStyle){from_picture, .uniform_arguments = true});
    text_print(&code, "\nvoid main()\n{\n    shaded = shade(ivec2(gl_FragCoord.xy));\n}\n");
    return code.data;
}

static json_t *shader_index(Shaders *shaders, const PlanPass *pass, bool from_picture)
{
    const char *source = shader_source(shaders->bake, pass, from_picture);
    if (!json_object_get(shaders->indices, source)) {
        size_t index = json_array_size(shaders->files);
        const char *file = arena_format(shaders->bake->arena, SHADER_PATH_FORMAT, index);
        bake_add_file(shaders->bake, file, source, strlen(source));
        json_array_append_new(shaders->files, json_string(file));
        json_object_set_new(shaders->indices, source, json_integer((json_int_t)index));
    }
    return json_incref(json_object_get(shaders->indices, source));
}

/* NULL unless the pass stores halves. */
static json_t *name_halves(const PlanPass *pass)
{
    json_t *name = pass->has_halves && *pass->node->name ? json_string(pass->node->name) : NULL;
    return name || !pass->has_halves ? name : json_string(pass->name);
}

static json_t *describe_pass(Shaders *shaders, const PlanPass *pass)
{
    const Plan *plan = shaders->bake->plan;
    json_t *arguments = json_array();
    for (uint32_t i = 0, count = pass->arguments.count + PLAN_OWN_ARGUMENTS; i < count || i % 4; i++) {
        PlanArgument argument = i < count ? plan_pass_argument(pass, i) : (PlanArgument){0};
        json_array_append_new(arguments, json_integer(plan_argument_value(plan, &argument)));
    }
    json_t *shader = shader_index(shaders, pass, false);
    json_t *picture_shader = plan_reads_picture(plan, pass) ? shader_index(shaders, pass, true) : NULL;
    json_t *other_picture =
        pass->picture ? json_pack("{si so}", "input", pass->picture, "shader", picture_shader) : NULL;
    LayerShape shape = pass->product;
    json_t *product = shape.products ? json_pack("{sI sI sI sI sI}", "count", (json_int_t)shape.products, "m",
                                                 (json_int_t)shape.rows, "n", (json_int_t)shape.columns, "k",
                                                 (json_int_t)shape.depth, "inputs", (json_int_t)shape.inputs)
                                     : NULL;
    json_t *scores = pass->has_halves && shaders->is_scores[pass->node->index] ? json_true() : NULL;
    return json_pack("{ss ss si so so* so* si si so sI sI so* so* so*}", "name", pass->name, "kind",
                     pass->kind, "step", pass->step, "shader", shader, "picture_shader",
                     pass->picture ? NULL : picture_shader, "other_picture", other_picture, "row",
                     pass->first_row, "rows", pass->rows, "arguments", arguments, "multiply_adds",
                     (json_int_t)pass->multiply_adds, "texel_reads", (json_int_t)pass->texel_reads, "product",
                     product, "halves", name_halves(pass), "scores", scores);
}

static json_t *describe_tensor(const char *name, Shape shape, ElementType type)
{
    static const char *const types[] = {"float", "integer", "bool"};
    json_t *sizes = json_array();
    for (int axis = 0; axis < shape.rank; axis++)
        json_array_append_new(sizes, json_integer(shape.sizes[axis]));
    return json_pack("{ss so ss}", "name", name, "shape", sizes, "type", types[type]);
}

static json_t *describe_inputs(const Plan *plan)
{
    const Graph *graph = plan->graph;
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < graph->inputs.count; i++) {
        const Port *port = &graph->inputs.items[i];
        json_t *input = describe_tensor(port->name, port->node->shape, port->node->type);
        json_object_set_new(input, "sampler", json_sprintf("input_%u", i));
        const PlanState *state = plan_find_state(plan->states, i);
        if (state)
            json_object_set_new(input, "fed_by", json_string(state->output.name));
        if (i && plan->pictures[i].count)
            json_object_set_new(input, "picture_sampler", json_sprintf(OTHER_PICTURE_FORMAT, i));
        json_array_append_new(inputs, input);
    }
    return inputs;
}

static json_t *describe_outputs(const Plan *plan)
{
    json_t *outputs = json_array();
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        const PlanOutput *port = &plan->outputs.items[i];
        json_t *output = describe_tensor(port->name, port->shape, port->type);
        json_object_set_new(output, "row", json_integer(port->pass->first_row));
        if (port->length)
            json_object_set_new(output, "length",
                                json_pack("{ss si}", "output", port->length, "axis", port->open_axis));
        json_array_append_new(outputs, output);
    }
    return outputs;
}

/* A runner of the first version would go wrong on these, rather than pass them by. */
static int manifest_version(const Bake *bake)
{
    bool has_more =
        bake->detector && (bake->detector->key_points > SHOAL_MAX_KEY_POINTS || bake->detector->masks);
    return bake->states.count || has_more ? MANIFEST_VERSION : MANIFEST_FIRST_VERSION;
}

json_t *host_gl_add_network(Bake *bake)
{
    const Plan *plan = bake->plan;
    Shaders shaders = {bake, json_array(), json_object(), precision_find_scores(plan->graph)};
    json_t *passes = json_array();
    for (uint32_t i = 0; i < plan->passes.count; i++)
        json_array_append_new(passes, describe_pass(&shaders, plan->passes.items[i]));
    json_decref(shaders.indices);
    bake->summary.shaders = (uint32_t)json_array_size(shaders.files);
    bake_add_file(bake, WEIGHTS_NAME, plan->weights.items, plan->weights.count * sizeof *plan->weights.items);

    json_t *manifest =
        json_pack("{ss si ss s{si si} s{ss si si} si so so}", "format", MANIFEST_FORMAT, "version",
                  manifest_version(bake), "precision", plan->packing == PACKING_HALVES ? "fp16" : "fp32",
                  "buffer", "width", plan->width, "height", plan->height, "weights", "file", WEIGHTS_NAME,
                  "width", plan->weights_width, "height", plan->weights_height, "input_width",
                  PLAN_INPUT_WIDTH, "inputs", describe_inputs(plan), "outputs", describe_outputs(plan));
    json_object_update(manifest, bake->description);
    json_object_set_new(manifest, "shaders", shaders.files);
    json_object_set_new(manifest, "passes", passes);
    return manifest;
}

static int append_json(const char *bytes, size_t size, void *text)
{
    text_append(text, bytes, size);
    return 0;
}

/* Each item of a list gets one line. */
static void print_member(Text *text, const json_t *value)
{
    if (!json_array_size(value)) {
        json_dump_callback(value, append_json, text, JSON_ENCODE_ANY);
        return;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        text_print(text, "%s\n    ", i ? "," : "[");
        json_dump_callback(json_array_get(value, i), append_json, text, JSON_ENCODE_ANY);
    }
    text_print(text, "\n  ]");
}

bool host_gl(Bake *bake, ShoalError *error)
{
    (void)error;
    json_t *manifest = host_gl_add_network(bake), *value;
    Text text = {.arena = bake->arena};
    const char *key;
    json_object_foreach(manifest, key, value)
    {
        text_print(&text, "%s\n  \"%s\": ", text.length ? "," : "{", key);
        print_member(&text, value);
    }
    text_print(&text, "\n}\n");
    json_decref(manifest);
    bake_add_file(bake, MANIFEST_NAME, text.data, text.length);
    return true;
}
