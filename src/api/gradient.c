/* The gradient of a shader's picture. */
#include "api/handles.h"

#include "runtime/gradient/gradient.h"

bool shoal_slope_shape(ShoalShader *shader, const char *name, ShoalSlopeShape *shape, ShoalError *error)
{
    if (!name)
        return fail(of_kind(ARGUMENT, error), "a slope needs a name");
    return ON_SHADER(shader, error, pipeline_slope_shape(&shader->pipeline, name, shape, error));
}

bool shoal_gradient(ShoalShader *shader, const float *by_pixel, ShoalSlope *slopes, size_t slope_count,
                    const ShoalGradientOptions *options, ShoalError *error)
{
    if (!by_pixel)
        return fail(of_kind(ARGUMENT, error), "a gradient needs that of the loss for each pixel");
    for (size_t i = 0; i < slope_count; i++) {
        if (!slopes || !slopes[i].name || !slopes[i].values)
            return fail(of_kind(ARGUMENT, error), "a slope needs a name, and memory for its values");
        if (!CHECK_RESERVED(&slopes[i], error))
            return false;
    }
    return CHECK_RESERVED(options, error) &&
           ON_SHADER(shader, error,
                     pipeline_gradient(&shader->pipeline, by_pixel, slopes, slope_count,
                                       !options || !options->no_edges, error));
}
