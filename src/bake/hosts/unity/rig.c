#include "bake/hosts/unity/unity.h"

#include "bake/vision/vision.h"
#include "base/prefix.h"

#include <string.h>

static const char *decimal(Arena *arena, uint32_t value)
{
    return arena_format(arena, "%u", value);
}

static void include_layer(Text *code, const char *file)
{
    /* The sRGB curve is in every pass already. */
    if (strcmp(file, "vision/srgb.glsl") != 0)
        text_print(code, "#include \"../Layers/%.*s.cginc\"\n", (int)strcspn(file, "."), file);
}

const PlanStyle rig_style = {.from_picture = true, .include = include_layer};

/* Adds the files that a shader includes from Layers, the first time that each is met. */
static void add_layers(Package *package, const char *shader)
{
    Arena *arena = package->bake->arena;
    for (const char *at = shader; (at = strstr(at, "\"../Layers/")); at++) {
        const char *path = at + strlen("\"../");
        path = arena_string(arena, path, strcspn(path, "."));
        Asset *layer = package_asset(package, ASSET_INCLUDE, path);
        if (layer->text.length)
            continue;
        const char *stem = path + strlen("Layers/");
        bool is_ours = starts_with(stem, "unity/");
        text_print(&layer->text, "%s",
                   is_ours ? embedded_text(arena_format(arena, "bake/hosts/%s.cginc", stem))
                           : plan_library(arena_format(arena, "%s.glsl", stem)).text);
    }
}

static const char *indented(Arena *arena, const char *code)
{
    Text text = {.arena = arena};
    while (*code) {
        int length = (int)strcspn(code, "\n");
        text_print(&text, "%*s%.*s\n", length ? 12 : 0, "", length, code);
        code += length + (code[length] != 0);
    }
    return text.data;
}

/* Only a filmed texture may fall back to a compatible format, as it must in a Gamma project. */
void rig_add_target(Package *package, TargetTexture *target, AssetKind kind, const char *path)
{
    Arena *arena = package->bake->arena;
    bool is_custom = kind == ASSET_CUSTOM_TEXTURE, is_filmed = target->format == FORMAT_SRGB8;
    target->asset = package_asset(package, kind, path);
    asset_fill(&target->asset->text, "render_texture.yaml", {"class", is_custom ? "86" : "84"},
               {"type", is_custom ? "CustomRenderTexture" : "RenderTexture"}, {"name", target->asset->name},
               {"width", decimal(arena, target->width)}, {"height", decimal(arena, target->height)},
               {"format", decimal(arena, target->format)}, {"depth", is_filmed ? "2" : "0"},
               {"srgb", is_filmed ? "1" : "0"}, {"filter", target->format == FORMAT_FLOATS ? "0" : "1"});
}

static bool is_custom(const Rig *rig)
{
    return rig->package->bake->options->chain == SHOAL_CHAIN_CRT;
}

static const Asset *add_material(Package *package, const char *path, const Asset *shader,
                                 const MaterialSlots *slots)
{
    Asset *material = package_asset(package, ASSET_MATERIAL, path);
    asset_fill(&material->text, "material.yaml", {"name", material->name}, {"shader", shader->reference});
    for (uint32_t i = 0; i < slots->count; i++)
        asset_fill(&material->text, "material_texture.yaml", {"property", slots->items[i].property},
                   {"texture", slots->items[i].texture ? slots->items[i].texture->reference : "{fileID: 0}"});
    return material;
}

static bool starts_step(const LabPasses *draws, uint32_t index)
{
    return index > 0 && draws->items[index].step != draws->items[index - 1].step;
}

/* A GrabPass with a name would copy only once a frame, so these have none. One with no tag would copy for
 * every camera that has the quad in view. */
static const char *print_passes(const Rig *rig, const LabPasses *draws)
{
    Arena *arena = rig->plan->arena;
    const char *copy = is_custom(rig) ? "_SelfTexture2D" : "_GrabTexture";
    const char *tags = "Tags { \"LightMode\" = \"Vertex\" }";
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < draws->count; i++) {
        const LabPass *draw = &draws->items[i];
        if (starts_step(draws, i) && !is_custom(rig))
            text_print(&text, "\n        GrabPass { %s }\n", tags);
        text_print(&text, "\n");
        asset_fill(&text, "pass.shader", {"name", draw->name}, {"tags", is_custom(rig) ? "" : tags},
                   {"buffer", draw->step ? copy : "_Previous"},
                   {"first_row", decimal(arena, draw->first_row)}, {"rows", decimal(arena, draw->rows)},
                   {"code", indented(arena, draw->code)});
    }
    if (!is_custom(rig))
        text_print(&text, "%s", embedded_text("bake/hosts/unity/idle_pass.shader"));
    return text.data;
}

static void add_update_zones(const TargetTexture *target, const Asset *material, const LabPasses *draws)
{
    Text *text = &target->asset->text;
    bool swaps = false;
    for (uint32_t i = 0; i < draws->count; i++)
        swaps |= starts_step(draws, i);
    asset_fill(text, "custom_texture.yaml", {"material", material->reference},
               {"double_buffered", swaps ? "1" : "0"});
    for (uint32_t i = 0; i < draws->count; i++)
        asset_fill(text, "update_zone.yaml", {"pass", decimal(text->arena, i)},
                   {"swap", starts_step(draws, i) ? "1" : "0"});
}

static MaterialSlots stage_slots(const Rig *rig, const TargetTexture *previous, const TargetTexture *target)
{
    Arena *arena = rig->plan->arena;
    MaterialSlots slots = {0};
    list_push(arena, &slots, (MaterialSlot){"_Weights", rig->weights});
    if (previous)
        list_push(arena, &slots, (MaterialSlot){"_Previous", previous->asset});
    if (rig->picture)
        list_push(arena, &slots, (MaterialSlot){"_Picture", rig->picture});
    if (rig->state.asset && target != &rig->state)
        list_push(arena, &slots, (MaterialSlot){"_State", rig->state.asset});
    for (uint32_t i = 0; i < rig->inputs.count; i++)
        list_push(arena, &slots, rig->inputs.items[i]);
    return slots;
}

static void add_stage(Rig *rig, const char *name, const LabPasses *draws, const TargetTexture *previous,
                      const TargetTexture *target)
{
    Arena *arena = rig->plan->arena;
    const char *path = arena_format(arena, "%s/%s", rig->stages, name);
    MaterialSlots slots = stage_slots(rig, previous, target);
    Text properties = {.arena = arena};
    for (uint32_t i = 0; i < slots.count; i++)
        text_print(&properties, "        %s (\"%s\", 2D) = \"black\" {}\n", slots.items[i].property,
                   slots.items[i].property + 1);

    Asset *shader = package_asset(rig->package, ASSET_SHADER, path);
    asset_fill(&shader->text, "stage.shader",
               {"title", arena_format(arena, "%s/%s", rig->package->bake->name, path)},
               {"properties", properties.data}, {"custom", is_custom(rig) ? "1" : "0"},
               {"width", decimal(arena, target->width)}, {"height", decimal(arena, target->height)},
               {"passes", print_passes(rig, draws)});
    add_layers(rig->package, shader->text.data);

    const Asset *material = add_material(rig->package, path, shader, &slots);
    if (is_custom(rig))
        add_update_zones(target, material, draws);
    else
        prefab_add_stage(&rig->prefab, material, target->asset);
}

LabPass rig_copy(const Plan *plan, const char *name, uint32_t from_row, uint32_t to_row, uint32_t rows)
{
    Text code = {.arena = plan->arena};
    text_print(&code, "#define COPIED %u\n", from_row * plan->width);
    pictures_print_storage(&code, plan, &rig_style);
    include_layer(&code, "unity/copy");
    return (LabPass){name, code.data, to_row, rows, 0};
}

/* All states share a texture, below the row that has its mark. `state` may be the end of the list. */
static uint32_t first_row_of(const Plan *plan, const PlanState *state)
{
    uint32_t row = 1;
    for (const PlanState *other = plan->states.items; other < state; other++)
        row += other->pass->rows;
    return row;
}

static const char *print_pass(const Rig *rig, const PlanPass *pass)
{
    Text code = {.arena = rig->plan->arena};
    if (rig->state.asset)
        include_layer(&code, "unity/states");
    for (uint32_t i = rig->picture != NULL; i < PLAN_MAX_INPUTS; i++) {
        const PlanState *state = plan_find_state(rig->plan->states, i);
        if (!(pass->inputs >> i & 1))
            continue;
        if (state)
            asset_fill(&code, "state.cginc", {"number", decimal(code.arena, i)},
                       {"first_row", decimal(code.arena, first_row_of(rig->plan, state))});
        else
            asset_fill(&code, "input.cginc", {"number", decimal(code.arena, i)});
    }
    PlanStyle style = rig_style;
    style.from_picture = rig->picture;
    plan_print_pass(&code, rig->plan, pass, &style);
    return code.data;
}

static LabPasses stage_draws(const Rig *rig, const ChainStage *stage)
{
    const Plan *plan = rig->plan;
    LabPasses draws = {0};
    if (stage->carried_to)
        list_push(plan->arena, &draws,
                  rig_copy(plan, "carry", stage->carried_from, stage->carried_from,
                           stage->carried_to - stage->carried_from));
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        const PlanPass *pass = plan->passes.items[i];
        if (pass->step >= stage->first_step && pass->step < stage->end_step)
            list_push(plan->arena, &draws,
                      (LabPass){pass->name, print_pass(rig, pass), pass->first_row, pass->rows,
                                pass->step - stage->first_step});
    }
    return draws;
}

static void add_remembering(Rig *rig)
{
    const Plan *plan = rig->plan;
    Text mark = {.arena = plan->arena};
    include_layer(&mark, "unity/states");
    text_print(&mark, "float4 shade(int2 texel) { return STATE_MARK; }\n");
    LabPasses copies = {0};
    list_push(plan->arena, &copies, (LabPass){"mark", mark.data, 0, 1, 0});
    for (uint32_t i = 0; i < plan->states.count; i++) {
        const PlanPass *pass = plan->states.items[i].pass;
        list_push(plan->arena, &copies,
                  rig_copy(plan, pass->name, pass->first_row, first_row_of(plan, &plan->states.items[i]),
                           pass->rows));
    }
    add_stage(rig, "Remember", &copies, rig->finished, &rig->state);
}

static AssetKind target_kind(const Rig *rig)
{
    return is_custom(rig) ? ASSET_CUSTOM_TEXTURE : ASSET_RENDER_TEXTURE;
}

void rig_add_stages(Rig *rig, const LabPasses *last)
{
    Arena *arena = rig->plan->arena;
    AssetKind kind = target_kind(rig);
    PlanStates states = rig->plan->states;
    if (states.count) {
        rig->state = (TargetTexture){rig->plan->width, first_row_of(rig->plan, states.items + states.count),
                                     FORMAT_FLOATS, NULL};
        rig_add_target(rig->package, &rig->state, kind, arena_format(arena, "%s/State", rig->stages));
    }
    Chain chain = chain_create(rig->plan, rig->package->bake->options->chain);
    TargetTexture *buffers = arena_array(arena, TargetTexture, chain.heights.count);
    for (uint32_t i = 0; i < chain.heights.count; i++) {
        buffers[i] = (TargetTexture){rig->plan->width, chain.heights.items[i], FORMAT_FLOATS, NULL};
        rig_add_target(rig->package, &buffers[i], kind, arena_format(arena, "%s/Buffer%u", rig->stages, i));
    }

    const TargetTexture *previous = NULL;
    for (uint32_t i = 0; i < chain.stages.count; i++) {
        const ChainStage *stage = &chain.stages.items[i];
        LabPasses draws = stage_draws(rig, stage);
        add_stage(rig, arena_format(arena, "Stage%u", i), &draws, previous, &buffers[stage->texture]);
        previous = &buffers[stage->texture];
    }
    rig_add_target(rig->package, &rig->result, kind, arena_format(arena, "%sResult", rig->folder));
    rig->finished = previous;
    add_stage(rig, "Finish", last, rig->finished, &rig->result);
    if (states.count)
        add_remembering(rig);
}

void rig_add_masks(Rig *rig, const PlanPass *masks)
{
    rig->masks = (TargetTexture){rig->plan->width, masks->rows, FORMAT_FLOATS, NULL};
    rig_add_target(rig->package, &rig->masks, target_kind(rig), "Masks");
    LabPass copy = rig_copy(rig->plan, masks->name, masks->first_row, 0, masks->rows);
    add_stage(rig, "CopyMasks", &(LabPasses){&copy, 1, 0}, rig->finished, &rig->masks);
}

const Asset *rig_add_viewer(Rig *rig, const char *name, const char *view)
{
    Arena *arena = rig->plan->arena;
    const char *path = arena_format(arena, "%s%s", rig->folder, name);
    Asset *shader = package_asset(rig->package, ASSET_SHADER, path);
    asset_fill(&shader->text, "viewer.shader",
               {"title", arena_format(arena, "%s/%s", rig->package->bake->name, path)},
               {"view", indented(arena, view)});
    MaterialSlot slots[] = {
        {"_Picture", rig->picture}, {"_Result", rig->result.asset}, {"_Masks", rig->masks.asset}};
    return add_material(rig->package, path, shader, &(MaterialSlots){slots, COUNT_OF(slots), 0});
}
