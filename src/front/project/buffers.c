/* Lets render passes draw into the same buffer in turn.
 *
 * A network has dozens of buffers, each of which is read by the next few render passes and never again. Once
 * its last reader has been drawn a buffer is free, and the next render pass that needs one of its size takes
 * it over. Memory then grows with the width of the network rather than with its depth. */
#include "front/project/readers.h"

static bool is_alike(const Source *a, const Source *b)
{
    return a->width == b->width && a->height == b->height && a->format == b->format;
}

void buffers_share(Project *project)
{
    Arena scratch = {0};
    uint32_t count = project->sources.count;
    uint32_t *last_use = arena_array(&scratch, uint32_t, count); /* the place of a render pass, plus one */
    Source **home = arena_array(&scratch, Source *, count);
    for (uint32_t at = 0; at < project->passes.count; at++) {
        const RenderPass *pass = project->passes.items[at];
        for (uint32_t i = 0; i < pass->inputs.count; i++)
            last_use[pass->inputs.items[i].source->index] = at + 1;
        if (pass->target)
            last_use[pass->target->index] = at + 1;
    }
    for (uint32_t at = 0; at < project->passes.count; at++) {
        RenderPass *pass = project->passes.items[at];
        for (uint32_t i = 0; i < pass->inputs.count; i++) {
            ChannelInput *input = &pass->inputs.items[i];
            if (!home[input->source->index])
                continue;
            list_push(&pass->arena, &pass->writers, input->source->writer);
            input->source = home[input->source->index];
        }
        Source *own = pass->target;
        /* A pixel that is discarded keeps what the buffer held. */
        if (!own || strstr(pass->text.text.bytes, "discard"))
            continue;
        uint32_t i = 0;
        while (i < count &&
               !(home[i] == project->sources.items[i] && last_use[i] <= at && is_alike(home[i], own)))
            i++;
        pass->target = home[own->index] = i < count ? home[i] : own;
        last_use[pass->target->index] = last_use[own->index];
    }
    arena_free(&scratch);
}
