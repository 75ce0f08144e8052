/* One pass, from its text to a module. */
#include "front/project/project.h"

#include "front/spirv/import.h"

#include <spirv/unified1/spirv.h>
#include <stdio.h>

enum { SPIRV_HEADER_WORDS = 5 };

ChannelInput *render_pass_input(const RenderPass *pass, const char *sampler)
{
    for (uint32_t i = 0; i < pass->inputs.count; i++)
        if (strcmp(pass->inputs.items[i].sampler, sampler) == 0)
            return &pass->inputs.items[i];
    return NULL;
}

ChannelInput *render_pass_bind(RenderPass *pass, ChannelInput input)
{
    input.sampler = arena_string(&pass->arena, input.sampler, strlen(input.sampler));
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
        pass->is_read = glsl_read(&pass->arena, &pass->text, &pass->glsl, error);
    return pass->is_read || pass->is_spirv;
}

bool render_pass_is_plain(const RenderPass *pass)
{
    return pass->is_spirv || (pass->is_read && pass->glsl.dialect == GLSL_DIALECT_PLAIN);
}

static void channel_kinds(const RenderPass *pass, GlslSampler kinds[GLSL_CHANNEL_COUNT])
{
    for (int i = 0; i < GLSL_CHANNEL_COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "iChannel%d", i);
        const ChannelInput *input = render_pass_input(pass, name);
        TextureKind kind = input ? input->source->texture : TEXTURE_2D;
        kinds[i] = GLSL_SAMPLER_2D;
        if (kind != TEXTURE_2D)
            kinds[i] = kind == TEXTURE_CUBE ? GLSL_SAMPLER_CUBE : GLSL_SAMPLER_3D;
    }
}

static Module *import(RenderPass *pass, bool trace, ShoalError *error)
{
    GlslSampler kinds[GLSL_CHANNEL_COUNT];
    channel_kinds(pass, kinds);
    if (!render_pass_read(pass, error) ||
        (!pass->spirv.words && !glsl_compile(&pass->arena, &pass->glsl, kinds, &pass->spirv, error)))
        return NULL;
    return spirv_import(&(SpirvInput){.words = pass->spirv.words,
                                      .word_count = pass->spirv.word_count,
                                      .file_name = pass->text.text.name,
                                      .source = pass->is_spirv ? NULL : &pass->glsl.source,
                                      .trace = trace},
                        error);
}

bool render_pass_import(RenderPass *pass, ShoalError *error)
{
    if (!pass->module)
        pass->module = import(pass, false, error);
    return pass->module;
}

Module *render_pass_import_traced(RenderPass *pass, ShoalError *error)
{
    return import(pass, true, error);
}

const char *render_pass_for_opengl(RenderPass *pass, int driver_version, uint32_t *first_place,
                                   ShoalError *error)
{
    GlslSampler kinds[GLSL_CHANNEL_COUNT];
    channel_kinds(pass, kinds);
    if (!render_pass_read(pass, error))
        return NULL;
    return glsl_for_opengl(&pass->arena, &pass->glsl, kinds, driver_version, first_place, error);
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
    for (size_t at = SPIRV_HEADER_WORDS; at < pass->spirv.word_count; at += words[at] >> SpvWordCountShift) {
        uint32_t op = words[at] & SpvOpCodeMask;
        if (op == SpvOpKill || op == SpvOpTerminateInvocation || op == SpvOpDemoteToHelperInvocation)
            return true;
    }
    return false;
}
