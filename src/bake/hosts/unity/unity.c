/* The unity host: a network and a self-test, as assets that need no script. docs/unity.md describes them. */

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
static const Asset *add_weights(Package *package, const Plan *plan)
{
    Arena *arena = plan->arena;
    Text digits = {.arena = arena};
    text_append_hex(&digits, plan->weights.items, plan->weights.count * sizeof(uint32_t));
    Asset *asset = package_asset(package, ASSET_TEXTURE, "Stages/Weights");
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
    text_print(&package_asset(rig->package, ASSET_INCLUDE, "Detections")->text, "%s",
               detector_include(arena, detector, "bake/hosts/unity/detections.cginc"));
    add_preview(rig, "boxes", aspect);
    if (detector->key_points)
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

/* Returns how the instructions' sentence on reading the result ends. */
static const char *add_network(Package *package, const Asset *weights)
{
    const Bake *bake = package->bake;
    Rig rig = {package,
               bake->plan,
               "Stages",
               "",
               weights,
               .prefab = {package_asset(package, ASSET_PREFAB, bake->name),
                          package_asset(package, ASSET_CLIP, "Enable")}};
    /* A detector looks at a whole camera frame. Other networks are filmed for at their own size. */
    TargetTexture film = {FILM_WIDTH, FILM_HEIGHT, FORMAT_SRGB8, NULL};
    if (bake->pictures) {
        if (!bake->detector)
            film = (TargetTexture){(uint32_t)bake->pictures->input.width,
                                   (uint32_t)bake->pictures->input.height, FORMAT_SRGB8, NULL};
        rig_add_target(package, &film, ASSET_RENDER_TEXTURE, "Input");
        prefab_add_eye(&rig.prefab, film.asset);
        rig.picture = film.asset;
    }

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
    prefab_finish(&rig.prefab);
    return reading;
}

/* As weights_checksum in layers/self_test.glsl. */
static uint32_t weights_checksum(const Plan *plan, uint32_t stride)
{
    uint32_t sum = 0;
    for (uint32_t first = 0; first < plan->weights.count; first += 4 * stride)
        for (uint32_t i = first; i < first + 4; i++)
            sum = sum * 31 + plan->weights.items[i];
    return sum;
}

/* Placed by hand, so that every step overwrites what it reads. It shares the network's weights. */
static Plan *plan_self_test(const Plan *network)
{
    enum { STEPS = 4, WIDTH = 16, ROWS = 4, VERDICTS = 4, SAMPLES = 1000 };
    uint32_t texels = network->weights.count / 4, stride = texels / SAMPLES | 1;
    Plan *plan = arena_new(network->arena, Plan);
    *plan = (Plan){.arena = network->arena,
                   .packing = PACKING_HALVES,
                   .step_count = STEPS,
                   .width = WIDTH,
                   .height = ROWS,
                   .weights_width = network->weights_width};
    for (uint32_t step = 0; step < STEPS; step++) {
        bool is_last = step == STEPS - 1;
        PlanPass *pass = plan_add_pass(plan, "self_test", "test", is_last ? VERDICTS : WIDTH * ROWS);
        pass->step = step;
        pass->last_step = step + 1;
        pass->rows = is_last ? 1 : ROWS;
        plan_define(pass, "TEST_STEP", "%u", step);
        plan_define(pass, "WEIGHTS_TEXELS", "%u", is_last ? texels : 0);
        plan_define(pass, "WEIGHTS_STRIDE", "%u", stride);
        plan_define(pass, "WEIGHTS_CHECKSUM", "%uu", is_last ? weights_checksum(network, stride) : 0);
        plan_add_library(pass, "self_test.glsl");
    }
    return plan;
}

static void add_self_test(Package *package, const Asset *weights)
{
    const Plan *plan = plan_self_test(package->bake->plan);
    const PlanPass *verdicts = plan->passes.items[plan->passes.count - 1];
    Rig rig = {package,
               plan,
               "SelfTest",
               "SelfTest/",
               weights,
               .prefab = {package_asset(package, ASSET_PREFAB, "SelfTest/SelfTest"),
                          package_asset(package, ASSET_CLIP, "SelfTest/Enable"), .starts_enabled = true},
               .result = {verdicts->texels, 1, FORMAT_FLOATS, NULL}};
    LabPass copy = rig_copy(plan, verdicts->name, verdicts->first_row, 0, 1);
    rig_add_stages(&rig, &(LabPasses){&copy, 1, 0});
    add_preview(&rig, "result", 2);
    prefab_finish(&rig.prefab);
}

bool host_unity(Bake *bake, ShoalError *error)
{
    if (bake->options->chain > SHOAL_CHAIN_STAGED)
        return fail(of_kind(ARGUMENT, error), "there is no such chain");
    Package package = {.bake = bake};
    const Asset *weights = add_weights(&package, bake->plan);
    const char *reading = add_network(&package, weights);
    add_self_test(&package, weights);
    asset_fill(&package_asset(&package, ASSET_TEXT, "Instructions")->text, "instructions.txt",
               {"name", bake->name}, {"reading", reading});

    chain_compare(&bake->notes, bake->plan, bake->options->chain);
    text_print(&bake->notes, "Import %s.unitypackage, and start with its Instructions.txt.\n", bake->name);
    return package_finish(&package, error);
}
