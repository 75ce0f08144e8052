#include "runtime/kernel_pass.h"

#include "ir/resource.h"

Dispatcher *kernel_pass_compile(const CpuDevice *cpu, const Module *module, const SamplerState *samplers,
                                ShoalError *error)
{
    for (uint32_t i = 0; i < module->compute.memories.count; i++) {
        const Memory *memory = &module->compute.memories.items[i];
        if (memory->is_used && memory->kind != MEMORY_SHARED &&
            strcmp(memory->name, RENDER_PASS_IMAGE) != 0) {
            fail_at(of_kind(UNSUPPORTED, error), &module->source, 0,
                    "'%s' is a buffer or an image, and a render pass has none but " RENDER_PASS_IMAGE,
                    memory_name(memory));
            return NULL;
        }
    }
    return dispatcher_create(module, cpu->options, (DispatchSetup){cpu->cancel, samplers, .pool = cpu->pool},
                             error);
}

bool kernel_pass_draw(Dispatcher *dispatcher, const uint32_t block[2], const RunInputs *inputs,
                      Texture *target, ShoalError *error)
{
    const TextureShape *shape = &target->shape;
    uint64_t bytes = texels_word_count(shape) * sizeof(uint32_t);
    if (bytes > MAX_MEMORY_BYTES)
        return fail(of_kind(LIMIT, error), "a %ux%u image is over a kernel's limit of 2 GiB", shape->width,
                    shape->height);
    uint8_t *memories[MAX_MEMORIES];
    uint32_t sizes[MAX_MEMORIES];
    for (uint32_t i = 0; i < dispatcher_module(dispatcher)->compute.memories.count && i < MAX_MEMORIES; i++) {
        memories[i] = (uint8_t *)cpu_texture_words(target);
        sizes[i] = (uint32_t)bytes;
    }
    uint32_t across = (shape->width + block[0] - 1) / block[0],
             up = (shape->height + block[1] - 1) / block[1];
    dispatcher_run(dispatcher,
                   &(DispatchInputs){{across, up, 1}, memories, sizes, inputs->uniforms, inputs->textures});
    return true;
}
