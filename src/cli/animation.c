#include "animation.h"

#include "shader.h"

#include <string.h>

static void drop_ramp(AnimationSettings *settings, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < settings->given.ramp_count; i++)
        if (strcmp(settings->ramps[i].name, name) != 0)
            settings->ramps[kept++] = settings->ramps[i];
    settings->given.ramp_count = kept;
}

/* As with any option, the last to name a uniform holds. */
const char *parse_uniform_or_ramp(const char *text, void *field)
{
    ShaderSettings *shader = field;
    AnimationSettings *settings = &shader->animation;
    char *equals = strchr(text, '='), *dots = equals ? strstr(equals, "..") : NULL;
    if (!dots) {
        const char *expected = parse_uniform(text, &shader->uniforms);
        drop_ramp(settings, text);
        return expected;
    }
    *dots = 0;
    size_t count = scan_uniform_values(equals + 1, NULL);
    bool is_range = equals > text && count && dots[2] != '.' && scan_uniform_values(dots + 2, NULL) == count;
    if (!is_range || settings->value_count + 2 * count > MAX_RAMP_VALUES ||
        settings->given.ramp_count == MAX_REPEATS) {
        *dots = '.';
        return is_range ? "fewer ranges; a script can hold any number"
                        : "a range with as many numbers at each end, as in gain=0..1 or tint=1,0,0..0,0,1";
    }
    *equals = 0;
    double *start = settings->values + settings->value_count, *end = start + count;
    settings->value_count += scan_uniform_values(equals + 1, start) + scan_uniform_values(dots + 2, end);
    drop_ramp(settings, text);
    settings->ramps[settings->given.ramp_count++] = (ShoalRamp){text, start, end, count};
    settings->given.ramps = settings->ramps;
    return NULL;
}

const ShoalAnimation *animation_wanted(const AnimationSettings *settings)
{
    return settings->given.ramp_count || settings->given.script ? &settings->given : NULL;
}
