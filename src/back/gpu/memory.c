/* Whatever a lane gets from outside itself: uniforms, tables, arrays, textures and its neighbours' values. */
#include "back/gpu/lower.h"
#include "back/gpu/writer.h"
#include "ir/builder.h"

/* A sampler's record: AMD's descriptors or NVIDIA's texture object, then the address of its words. */
enum { RECORD_BYTES = 64, RECORD_SAMPLER = 32, RECORD_WORDS = 48 };

static const char constant_memory[] = "ptr addrspace(4)", global_memory[] = "ptr addrspace(1)";

void write_variables(LlvmWriter *w)
{
    const bool *is_used = module_used_variables(w->module, w->arena);
    for (uint32_t i = 0; i < w->module->variables.count; i++) {
        const Variable *variable = &w->module->variables.items[i];
        if (is_used[i] && !variable->contents)
            text_print(&w->body, "  %%array%u = alloca [%u x i32], align 4%s\n", i, variable->size,
                       w->target->architecture == GPU_NVPTX ? "" : ", addrspace(5)");
        if (!is_used[i] || !variable->contents)
            continue;
        text_print(&w->declarations, "@table%u = internal addrspace(4) constant [%u x i32] [", i,
                   variable->size);
        for (uint32_t j = 0; j < variable->size; j++)
            text_print(&w->declarations, "%si32 %d", j ? ", " : "", (int32_t)variable->contents[j]);
        text_print(&w->declarations, "]\n");
    }
    if (module_is_compute(w->module))
        return;
    if (w->target->architecture == GPU_NVPTX)
        text_print(&w->declarations,
                   "@uniforms = addrspace(4) externally_initialized global [%u x i32] zeroinitializer\n",
                   w->module->uniform_defaults.count + 1);
    if (w->target->architecture == GPU_R600)
        text_print(&w->declarations, "@exchange = internal addrspace(3) global [64 x float] undef\n");
}

static const char *element(LlvmWriter *w, const char *pointer, const char *base, Value at)
{
    return write_value(w, "getelementptr inbounds i32, %s %s, i32 %s", pointer, base,
                       writer_operand(w, at, 0));
}

static const char *load_fixed(LlvmWriter *w, const char *pointer, const char *base, Value at)
{
    return write_value(w, "load i32, %s %s, !invariant.load !{}", pointer, element(w, pointer, base, at));
}

static const char *load_record(LlvmWriter *w, const char *type, uint32_t sampler, uint32_t offset)
{
    const char *pointer = w->names->arguments;
    const char *field =
        write_value(w, "getelementptr i8, %s %%textures, i32 %u", pointer, sampler * RECORD_BYTES + offset);
    return write_value(w, "load %s, %s %s, align 16, !invariant.load !{}", type, pointer, field);
}

/* A VLIW instruction takes an operand straight from a constant buffer; address space 9 is the second one. */
static const char *load_uniform(LlvmWriter *w, Value at)
{
    uint32_t index;
    if (w->target->architecture == GPU_NVPTX)
        return load_fixed(w, constant_memory, "@uniforms", at);
    if (w->target->architecture != GPU_R600 ||
        !ir_is_const(w->function, ir_operands(w->function, at)[0], &index))
        return load_fixed(w, w->names->arguments, "%uniforms", at);
    const char *row = write_value(
        w, "load <4 x i32>, ptr addrspace(9) getelementptr (<4 x i32>, ptr addrspace(9) null, i32 %u)",
        index / 4);
    return write_value(w, "extractelement <4 x i32> %s, i32 %u", row, index % 4);
}

static void store(LlvmWriter *w, Value at, const char *array)
{
    const char *stack = w->names->stack, *address = element(w, stack, array, at);
    const char *word = write_as_word(w, ir_operands(w->function, at)[1]);
    const char *old = write_value(w, "load i32, %s %s", stack, address);
    word = write_value(w, "select i1 %s, i32 %s, i32 %s", writer_operand(w, at, 2), word, old);
    write_effect(w, "store i32 %s, %s %s", word, stack, address);
}

void write_memory(LlvmWriter *w, Value at)
{
    const Inst *inst = ir_inst(w->function, at);
    const char *array = arena_format(w->arena, "%%array%u", inst->imm), *stack = w->names->stack, *word;
    switch (inst->op) {
    case OP_store: store(w, at, array); return;
    case OP_clear:
        write_effect(w, "store [%u x i32] zeroinitializer, %s %s", w->module->variables.items[inst->imm].size,
                     stack, array);
        return;
    case OP_uniform: word = load_uniform(w, at); break;
    case OP_table:
        word = load_fixed(w, constant_memory, arena_format(w->arena, "@table%u", inst->imm), at);
        break;
    case OP_word:
        word = load_fixed(w, global_memory, load_record(w, global_memory, inst->imm, RECORD_WORDS), at);
        break;
    default: word = write_value(w, "load i32, %s %s", stack, element(w, stack, array, at));
    }
    write_from_word(w, at, word);
}

/* Textures */

typedef struct {
    TextureRead kind;
    uint32_t sampler;
    const char *x, *y, *level, *slopes[4]; /* of x and y along the row, then along the column */
    bool is_biased;
} Read;

static const char *gradients(const LlvmWriter *w, const char *const *slopes)
{
    return arena_format(w->arena, "float %s, float %s, float %s, float %s", slopes[0], slopes[1], slopes[2],
                        slopes[3]);
}

static const char *sample_amdgcn(LlvmWriter *w, const Read *read)
{
    const char *image = load_record(w, "<8 x i32>", read->sampler, 0), *name = "lz.2d.v4f32.f32";
    if (read->kind == READ_FETCH)
        return write_call(w, "<4 x float>", "amdgcn.image.load.mip.2d.v4f32.i32",
                          "i32 15, i32 %s, i32 %s, i32 %s, <8 x i32> %s, i32 0, i32 0", read->x, read->y,
                          read->level, image);
    const char *address = arena_format(w->arena, "float %s, float %s", read->x, read->y);
    if (read->kind == READ_LEVEL) {
        name = "l.2d.v4f32.f32";
        address = arena_format(w->arena, "%s, float %s", address, read->level);
    } else if (read->kind == READ_IMPLICIT) {
        name = "b.2d.v4f32.f32.f32";
        address = arena_format(w->arena, "float %s, %s", read->level, address);
    } else if (read->kind == READ_GRADIENT) {
        name = "d.2d.v4f32.f32.f32";
        address = arena_format(w->arena, "%s, %s", gradients(w, read->slopes), address);
    }
    return write_call(w, "<4 x float>", arena_format(w->arena, "amdgcn.image.sample.%s", name),
                      "i32 15, %s, <8 x i32> %s, <4 x i32> %s, i1 0, i32 0, i32 0", address, image,
                      load_record(w, "<4 x i32>", read->sampler, RECORD_SAMPLER));
}

/* A fetch is a read at the texel's centre, with coordinates that are not normalised. */
static const char *sample_r600(LlvmWriter *w, const Read *read)
{
    const char *address = "zeroinitializer", *coordinates[] = {read->x, read->y};
    int is_normalised = read->kind != READ_FETCH;
    for (uint32_t i = 0; i < 2; i++) {
        const char *coordinate = coordinates[i];
        if (!is_normalised)
            coordinate =
                write_value(w, "fadd float %s, 0.5", write_value(w, "sitofp i32 %s to float", coordinate));
        address = write_value(w, "insertelement <4 x float> %s, float %s, i32 %u", address, coordinate, i);
    }
    return write_call(w, "<4 x float>", "r600.tex",
                      "<4 x float> %s, i32 0, i32 0, i32 0, i32 %u, i32 %u, i32 %d, i32 %d, i32 1, i32 1",
                      address, read->sampler, read->sampler, is_normalised, is_normalised);
}

/* Compute kernels have no implicit level, so a bias scales the gradients. */
static const char *sample_nvptx(LlvmWriter *w, Read *read)
{
    const char *name = read->kind == READ_FETCH ? "v4f32.s32" : "v4f32.f32", *rest = "";
    const char *type = read->kind == READ_FETCH ? "i32" : "float";
    if (read->kind == READ_LEVEL) {
        name = "level.v4f32.f32";
        rest = arena_format(w->arena, ", float %s", read->level);
    } else if (read->kind == READ_IMPLICIT || read->kind == READ_GRADIENT) {
        const char *scale = write_call(w, "float", w->names->exp2, "float %s", read->level);
        for (size_t i = 0; i < COUNT_OF(read->slopes) && read->is_biased; i++)
            read->slopes[i] = write_value(w, "fmul float %s, %s", read->slopes[i], scale);
        name = "grad.v4f32.f32";
        rest = arena_format(w->arena, ", %s", gradients(w, read->slopes));
    }
    return write_call(w, "{float, float, float, float}",
                      arena_format(w->arena, "nvvm.tex.unified.2d.%s", name), "i64 %s, %s %s, %s %s%s",
                      load_record(w, "i64", read->sampler, 0), type, read->x, type, read->y, rest);
}

void write_sample(LlvmWriter *w, Value at)
{
    const Value *operands = ir_operands(w->function, at);
    uint32_t bias;
    Read read = {gpu_texture_read(w->function, at, w->target, w->samplers),
                 ir_inst(w->function, operands[SAMPLE_SAMPLER])->imm,
                 writer_operand(w, at, SAMPLE_COORD),
                 writer_operand(w, at, SAMPLE_COORD + 1),
                 writer_operand(w, at, SAMPLE_LEVEL),
                 .is_biased = !ir_is_const(w->function, operands[SAMPLE_LEVEL], &bias) || bias};
    for (uint32_t i = 0; i < COUNT_OF(read.slopes); i++)
        read.slopes[i] = writer_operand(w, at, (i < 2 ? SAMPLE_DDX : SAMPLE_DDY) + i % 2);
    GpuArchitecture architecture = w->target->architecture;
    const char *texel = architecture == GPU_NVPTX  ? sample_nvptx(w, &read)
                        : architecture == GPU_R600 ? sample_r600(w, &read)
                                                   : sample_amdgcn(w, &read);
    for (uint32_t i = 0; i < 4; i++)
        if (architecture == GPU_NVPTX)
            write_effect(w, "%%v%u = extractvalue {float, float, float, float} %s, %u", at + 1 + i, texel, i);
        else
            write_effect(w, "%%v%u = extractelement <4 x float> %s, i32 %u", at + 1 + i, texel, i);
}

/* Derivatives. Four consecutive lanes are a 2x2 block. */

static const char *exchange_slot(LlvmWriter *w, const char *lane)
{
    return write_value(w, "getelementptr float, ptr addrspace(3) @exchange, i32 %s", lane);
}

/* The value of the lane whose number is this one's with some bits cleared and then some set. */
static const char *read_neighbour(LlvmWriter *w, const char *x, uint32_t cleared, uint32_t set)
{
    if (w->target->architecture == GPU_AMDGCN) {
        uint32_t quad_mode = 0x8000;
        for (uint32_t lane = 0; lane < 4; lane++)
            quad_mode |= ((lane & ~cleared) | set) << 2 * lane;
        const char *word = write_value(w, "bitcast float %s to i32", x);
        word = write_call(w, "i32", "amdgcn.ds.swizzle", "i32 %s, i32 %u", word, quad_mode);
        return write_value(w, "bitcast i32 %s to float", word);
    }
    const char *lane =
        write_value(w, "or i32 %s, %u", write_value(w, "and i32 %%lane, %d", (int)~cleared), set);
    if (w->target->architecture == GPU_R600)
        return write_value(w, "load float, ptr addrspace(3) %s", exchange_slot(w, lane));
    return write_call(w, "float", "nvvm.shfl.sync.idx.f32", "i32 %s, float %s, i32 %s, i32 31",
                      write_call(w, "i32", "nvvm.activemask", "%s", ""), x, lane);
}

const char *write_derivative(LlvmWriter *w, const Inst *inst, const char *x)
{
    uint32_t step = inst->op == OP_ddx ? 1 : 2, cleared = inst->imm & DERIVATIVE_COARSE ? 3 : step;
    /* A group is one wave there, so local memory needs no barrier. */
    if (w->target->architecture == GPU_R600)
        write_effect(w, "store float %s, ptr addrspace(3) %s", x, exchange_slot(w, "%lane"));
    const char *before = read_neighbour(w, x, cleared, 0);
    return write_value(w, "fsub float %s, %s", read_neighbour(w, x, cleared, step), before);
}
