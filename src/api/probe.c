/* Probing one pixel. */
#include "runtime/probe.h"

#include "api/handles.h"

enum { MAX_VALUES = 1 << 20 };

typedef struct {
    ShoalProbe probe;
    Arena arena; /* holds this struct too */
} OwnedProbe;

static bool check_probe(const ShoalShader *shader, const ShoalProbeOptions *options, ShoalError *error)
{
    if (shader->options.device > SHOAL_DEVICE_INTERP)
        return fail(of_kind(UNSUPPORTED, error), "the %s device cannot be probed; use cpu or interp",
                    shader->options.device == SHOAL_DEVICE_GL ? "gl" : "mncore2");
    if (options->max_values > MAX_VALUES)
        return fail(of_kind(LIMIT, error), "%u values of a variable are over the limit of %d",
                    options->max_values, MAX_VALUES);
    return CHECK_RESERVED(options, error);
}

static OwnedProbe *create_result(void)
{
    Arena arena = {0};
    OwnedProbe *result = arena_new(&arena, OwnedProbe);
    result->arena = arena;
    return result;
}

ShoalProbe *shoal_probe(ShoalShader *shader, const ShoalProbeOptions *options, ShoalError *error)
{
    OwnedProbe *volatile result = NULL;
    if (!check_probe(shader, options, error) || !SHELTER(NULL, error, result = create_result()))
        return NULL;
    if (ON_SHADER(shader, error,
                  pipeline_probe(&shader->pipeline, options, &result->arena, &result->probe, error)))
        return &result->probe;
    shoal_probe_free(&result->probe);
    return NULL;
}

char *shoal_probe_json(const ShoalProbe *probe, ShoalError *error)
{
    char *volatile json = NULL;
    ATTEMPT(NULL, error, json = probe_json(probe, error));
    return json;
}

void shoal_probe_free(ShoalProbe *probe)
{
    if (!probe)
        return;
    Arena arena = ((OwnedProbe *)probe)->arena;
    arena_free(&arena);
}
