/* One pass, from its text to a module. */
#include "front/project/project.h"

#include "base/attempt.h"
#include "front/spirv/import.h"
#include "front/spirv/words.h"

/* Work that can be stopped, and whose result stays with the pass whatever becomes of the caller's own
 * attempt. The pass's arena is begun first, so that it is not taken for one of the work's. */
#define FOR_PASS(pass, error, work) \
    SHELTER(NULL, error, arena_alloc(&(pass)->arena, 1) && ATTEMPT(NULL, error, work))

enum { SUBGROUP_SIZE = 8 }; /* of a compute kernel */

const Sampler *render_pass_sampler(const RenderPass *pass, const char *name)
{
    for (uint32_t i = 0; pass->module && i < pass->module->samplers.count; i++)
        if (strcmp(pass->module->samplers.items[i].name, name) == 0)
            return &pass->module->samplers.items[i];
    return NULL;
}

ChannelInput *render_pass_input(const RenderPass *pass, const char *sampler)
{
    for (uint32_t i = 0; i < pass->inputs.count; i++)
        if (strcmp(pass->inputs.items[i].sampler, sampler) == 0)
            return &pass->inputs.items[i];
    return NULL;
}

ChannelInput *render_pass_bind(RenderPass *pass, ChannelInput input)
{
    input.sampler = arena_strdup(&pass->arena, input.sampler);
    ChannelInput *earlier = render_pass_input(pass, input.sampler);
    if (earlier)
        *earlier = input;
    else
        list_push(&pass->arena, &pass->inputs, input);
    return render_pass_input(pass, input.sampler);
}

bool render_pass_read(RenderPass *pass, ShoalError *error)
{
    if (!pass->is_read && !pass->is_spirv)
        pass->is_read = FOR_PASS(
            pass, error,
            (pass->block[0] ? glsl_read_kernel : glsl_read)(&pass->arena, &pass->text, &pass->glsl, error));
    return pass->is_read || pass->is_spirv;
}

bool render_pass_is_plain(const RenderPass *pass)
{
    return pass->is_spirv || (pass->is_read && !pass->glsl.dialect->declares_channels);
}

const char *render_pass_channel(RenderPass *pass, int number)
{
    return arena_format(&pass->arena, "%s%d", dialect_channel_stem(pass->glsl.dialect), number);
}

static const TextureKind *channel_kinds(RenderPass *pass)
{
    TextureKind *kinds = arena_array(&pass->arena, TextureKind, DIALECT_CHANNEL_COUNT);
    for (int i = 0; i < DIALECT_CHANNEL_COUNT; i++) {
        const ChannelInput *input = render_pass_input(pass, render_pass_channel(pass, i));
        kinds[i] = input ? input->source->texture : TEXTURE_2D;
    }
    return kinds;
}

static Module *import(RenderPass *pass, bool trace, ShoalError *error)
{
    if (!render_pass_read(pass, error) ||
        (!pass->spirv.words &&
         !glsl_compile(&pass->arena, &pass->glsl, channel_kinds(pass), &pass->spirv, error)))
        return NULL;
    return spirv_import(&(SpirvInput){.words = pass->spirv.words,
                                      .word_count = pass->spirv.word_count,
                                      .file_name = pass->text.text.name,
                                      .source = pass->is_spirv ? NULL : &pass->glsl.source,
                                      .data = pass->glsl.data.items,
                                      .data_count = pass->glsl.data.count,
                                      .output = pass->is_spirv ? pass->text.output : NULL,
                                      .subgroup_size = pass->block[0] ? SUBGROUP_SIZE : 0,
                                      .keeps_uniforms = true,
                                      .trace = trace},
                        error);
}

bool render_pass_import(RenderPass *pass, ShoalError *error)
{
    if (!pass->module)
        FOR_PASS(pass, error, pass->module = import(pass, false, error));
    return pass->module;
}

Module *render_pass_import_traced(RenderPass *pass, ShoalError *error)
{
    Module *volatile traced = NULL;
    FOR_PASS(pass, error, traced = import(pass, true, error));
    return traced;
}

const char *render_pass_for_opengl(RenderPass *pass, int driver_version, uint32_t *first_place,
                                   ShoalError *error)
{
    if (!render_pass_read(pass, error))
        return NULL;
    return glsl_for_opengl(&pass->arena, &pass->glsl, channel_kinds(pass), driver_version, first_place,
                           error);
}

uint32_t render_pass_first_mention(const RenderPass *pass, const char *word)
{
    return pass->is_read ? glsl_first_mention(&pass->glsl, word) : UINT32_MAX;
}

bool render_pass_discards(const RenderPass *pass)
{
    if (!pass->is_spirv)
        return render_pass_first_mention(pass, "discard") != UINT32_MAX;
    const uint32_t *words = pass->spirv.words;
    for (size_t at = HEADER_WORDS; at < pass->spirv.word_count; at += length_of(words + at)) {
        SpvOp op = opcode_of(words + at);
        if (op == SpvOpKill || op == SpvOpTerminateInvocation || op == SpvOpDemoteToHelperInvocation)
            return true;
    }
    return false;
}
