/* The unity host: a network and a self-test, as assets that need no script. docs/guides/unity.md describes
 * them. */

#include "bake/hosts/unity/unity.h"
#include "bake/vision/vision.h"

enum { FILM_WIDTH = 1280, FILM_HEIGHT = 720 };

static const char *view_named(Arena *arena, const char *name)
{
    return embedded_text(arena_format(arena, "bake/hosts/unity/view_%s.cginc", name));
}

static void add_preview(Rig *rig, const char *view, double aspect)
{
    prefab_add_screen(&rig->prefab, rig_add_viewer(rig, "Preview", view_named(rig->plan->arena, view)),
                      aspect);
}

/* A texture asset is loaded as it is, whereas an imported picture would be compressed and resized. */
static const Asset *add_weights(Package *package, const Plan *plan, const char *path)
{
    Arena *arena = plan->arena;
    Text digits = {.arena = arena};
    text_append_hex(&digits, plan->weights.items, plan->weights.count * sizeof(uint32_t));
    Asset *asset = package_asset(package, ASSET_TEXTURE, path);
    asset_fill(&asset->text, "texture.yaml", {"name", asset->name},
               {"width", arena_format(arena, "%u", plan->weights_width)},
               {"height", arena_format(arena, "%u", plan->weights_height)},
               {"bytes", arena_format(arena, "%zu", digits.length / 2)}, {"data", digits.data});
    return asset;
}

static void finish_with_boxes(Rig *rig, const Detector *detector, double aspect)
{
    Arena *arena = rig->plan->arena;
    rig->result =
        (TargetTexture){(uint32_t)detector->box_texels, (uint32_t)detector->max_boxes, FORMAT_FLOATS, NULL};
    LabPass copy =
        rig_copy(rig->plan, detector->boxes->name, detector->boxes->first_row, 0, rig->result.height);
    rig_add_stages(rig, &(LabPasses){&copy, 1, 0});
    if (detector->masks)
        rig_add_masks(rig, detector->masks);
    text_print(&package_asset(rig->package, ASSET_INCLUDE, "Detections")->text, "%s",
               detector_include(arena, detector, "bake/hosts/unity/detections.cginc"));
    add_preview(rig, "boxes", aspect);
    if (rig->package->bake->options->detect.kind == SHOAL_DETECT_YUNET)
        rig_add_viewer(rig, "Autofocus", view_named(arena, "autofocus"));
}

static void finish_with_picture(Rig *rig, PictureShape shape)
{
    Text code = {.arena = rig->plan->arena};
    pictures_print_result(&code, rig->plan, &rig_style);
    rig_style.include(&code, "unity/picture");
    rig->result = (TargetTexture){(uint32_t)shape.width, (uint32_t)shape.height, FORMAT_HALVES, NULL};
    rig_add_stages(rig, &(LabPasses){&(LabPass){"picture", code.data, 0, rig->result.height, 0}, 1, 0});
    add_preview(rig, "result", (double)shape.width / shape.height);
}

static void finish_with_tensors(Rig *rig)
{
    const Plan *plan = rig->plan;
    LabPasses copies = {0};
    Text defines = {.arena = plan->arena};
    rig->result = (TargetTexture){plan->width, 0, FORMAT_FLOATS, NULL};
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        const PlanOutput *output = &plan->outputs.items[i];
        list_push(plan->arena, &copies,
                  rig_copy(plan, output->pass->name, output->pass->first_row, rig->result.height,
                           output->pass->rows));
        text_print(&defines, "#define OUTPUT_%u %uu // %s, %s\n", i, rig->result.height,
                   graph_safe_name(plan->arena, output->name), shape_text(plan->arena, output->shape));
        text_print(&defines, "#define OUTPUT_%u_COUNT %uu\n", i, (uint32_t)shape_count(output->shape));
        rig->result.height += output->pass->rows;
    }
    rig_add_stages(rig, &copies);
    asset_fill(&package_asset(rig->package, ASSET_INCLUDE, "Outputs")->text, "outputs.cginc",
               {"outputs", defines.data}, {"width", arena_format(plan->arena, "%u", plan->width)});
    add_preview(rig, "outputs", 2);
}

static void finish_prefab(Rig *rig)
{
    prefab_finish(&rig->prefab);
    for (int enables = 0; enables < 2; enables++) {
        const char *path =
            arena_format(rig->plan->arena, "%s%s", rig->folder, enables ? "Enable" : "Disable");
        prefab_print_clip(&rig->prefab, package_asset(rig->package, ASSET_CLIP, path), enables);
    }
}

static const char *describe_inputs(const Rig *rig)
{
    Arena *arena = rig->plan->arena;
    Text text = {.arena = arena};
    text_print(&text, "%s",
               rig->picture ? "\n   Its Eye camera films into Input.renderTexture, which the network reads. "
                              "Any other camera may do so instead."
                            : "");
    for (uint32_t i = 0; i < rig->inputs.count; i++) {
        Port input = rig->plan->graph->inputs.items[i + (rig->picture != NULL)];
        text_print(&text, "\n   Give the input %s (%s) to the materials in Stages, as the texture %s.",
                   graph_safe_name(arena, input.name), shape_text(arena, input.node->shape),
                   rig->inputs.items[i].property);
    }
    if (rig->inputs.count)
        text_print(
            &text,
            "\n   Such a texture is RGBA32F and 2048 texels wide, with four row-major floats in each.");
    if (rig->state.asset)
        text_print(&text, "\n   Its states start as zeros, and pass from frame to frame through "
                          "Stages/State.renderTexture.");
    return text.data;
}

static void add_network(Package *package, const Asset *weights)
{
    const Bake *bake = package->bake;
    Rig rig = {package, bake->plan, "Stages",
               "",      weights,    .prefab = {package_asset(package, ASSET_PREFAB, bake->name)}};
    /* A detector looks at a whole camera frame. For another network, the camera films at the input's size. */
    TargetTexture film = {FILM_WIDTH, FILM_HEIGHT, FORMAT_SRGB8, NULL};
    if (bake->pictures) {
        if (!bake->detector)
            film = (TargetTexture){(uint32_t)bake->pictures->input.width,
                                   (uint32_t)bake->pictures->input.height, FORMAT_SRGB8, NULL};
        rig_add_target(package, &film, ASSET_RENDER_TEXTURE, "Input");
        prefab_add_eye(&rig.prefab, film.asset);
        rig.picture = film.asset;
    }
    for (uint32_t i = rig.picture != NULL; i < bake->graph->inputs.count - bake->states.count; i++)
        list_push(bake->arena, &rig.inputs, (MaterialSlot){arena_format(bake->arena, "_Input%u", i), NULL});

    const char *reading = " through Outputs.cginc.";
    if (bake->detector) {
        finish_with_boxes(&rig, bake->detector, (double)film.width / film.height);
        reading = " through Detections.cginc.";
    } else if (bake->pictures && bake->pictures->result.channels) {
        finish_with_picture(&rig, bake->pictures->result);
        reading = " as they would any picture.";
    } else {
        finish_with_tensors(&rig);
    }
    finish_prefab(&rig);
    asset_fill(&package_asset(package, ASSET_TEXT, "Instructions")->text, "instructions.txt",
               {"name", bake->name}, {"reading", reading}, {"inputs", describe_inputs(&rig)});
}

static bool add_self_test(Package *package, const Asset *checked, ShoalError *error)
{
    const Plan *plan = self_test_plan(package->bake->plan, error);
    if (!plan)
        return false;
    const PlanPass *verdicts = plan->passes.items[plan->passes.count - 1];
    const Asset *weights = add_weights(package, plan, "SelfTest/LayerWeights");
    Rig rig = {package,
               plan,
               "SelfTest",
               "SelfTest/",
               weights,
               .inputs = {&(MaterialSlot){"_Input0", checked}, 1, 0},
               .prefab = {package_asset(package, ASSET_PREFAB, "SelfTest/SelfTest"), .starts_enabled = true},
               .result = {verdicts->texels, 1, FORMAT_FLOATS, NULL}};
    LabPass copy = rig_copy(plan, verdicts->name, verdicts->first_row, 0, 1);
    rig_add_stages(&rig, &(LabPasses){&copy, 1, 0});
    add_preview(&rig, "result", 2);
    finish_prefab(&rig);
    return true;
}

bool host_unity(Bake *bake, ShoalError *error)
{
    if (bake->options->chain > SHOAL_CHAIN_STAGED)
        return fail(of_kind(ARGUMENT, error), "there is no such chain");
    if (bake->options->chain == SHOAL_CHAIN_CRT && bake->states.count)
        return fail(of_kind(UNSUPPORTED, error), "the crt chain cannot carry a state, since its textures "
                                                 "would wait for each other; any other chain can");
    Package package = {.bake = bake};
    const Asset *weights = add_weights(&package, bake->plan, "Stages/Weights");
    add_network(&package, weights);
    if (!add_self_test(&package, weights, error))
        return false;

    chain_compare(bake);
    text_print(&bake->notes,
               "Import %s.unitypackage, and start with its Instructions.txt. Nothing that shoal bakes has "
               "run in Unity itself.\n",
               bake->name);
    return package_finish(&package, error);
}
