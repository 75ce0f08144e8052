/* Which pixel each lane draws. Pixels are numbered in rows from the top left, and so are lanes unless the
 * code takes derivatives. Then each four lanes are a 2x2 block: bottom left, bottom right, top left, top
 * right. A picture has each of its blocks once. A tile may start anywhere and be thinner than a block, so it
 * has one block for each pair of pixels in a row, and half of its lanes only serve the others.
 *
 * A tile counts in floats, which stay exact because its offset is first split into a row and a column. */
#include "back/tensor/steps.h"

#include "ir/emit.h"

/* Whole numbers, held as floats or as integers. */
typedef struct {
    Builder *b;
    Type type;
} Counter;

typedef struct {
    Value quotient, remainder;
} Division;

static Value number(Counter c, uint32_t value)
{
    return c.type == TYPE_F ? ir_float(c.b, (float)value) : ir_int(c.b, value);
}

static Value add(Counter c, Value x, Value y)
{
    return ir_op2(c.b, c.type == TYPE_F ? OP_fadd : OP_iadd, x, y);
}

static Value subtract(Counter c, Value x, Value y)
{
    return ir_op2(c.b, c.type == TYPE_F ? OP_fsub : OP_isub, x, y);
}

static Value times(Counter c, Value x, uint32_t y)
{
    return ir_op2(c.b, c.type == TYPE_F ? OP_fmul : OP_imul, x, number(c, y));
}

static Division divide(Counter c, Value x, uint32_t y)
{
    Builder *b = c.b;
    /* The half keeps the product clear of whole numbers, however the reciprocal rounds. */
    Value quotient =
        c.type == TYPE_I
            ? ir_op2(b, OP_sdiv, x, number(c, y))
            : ir_floor(b, ir_fmul(b, ir_fadd(b, x, ir_float(b, .5F)), ir_float(b, 1 / (float)y)));
    return (Division){quotient, subtract(c, x, times(c, quotient, y))};
}

static Value centre(Counter c, Value x)
{
    return ir_fadd(c.b, c.type == TYPE_F ? x : ir_stof(c.b, x), ir_float(c.b, .5F));
}

static uint32_t halves(uint32_t size)
{
    return (size + 1) / 2;
}

/* The row and column of the first pixel. */
static Division first_pixel(Counter c, const TensorProgram *program, const TensorDraw *pass)
{
    Builder *b = c.b;
    if (!program->options.tile)
        return (Division){number(c, 0), number(c, 0)};
    Value offset = ir_emit(b, OP_uniform, TYPE_I, program->tile_offset, (Value[]){ir_int(b, 0)}, 1);
    Division first = divide((Counter){b, TYPE_I}, offset, pass->width);
    return (Division){ir_stof(b, first.quotient), ir_stof(b, first.remainder)};
}

static Value row_to_y(Counter c, const TensorDraw *pass, Value row)
{
    return subtract(c, number(c, pass->height - 1), row);
}

static void place_lane(Counter c, const TensorProgram *program, const TensorDraw *pass, Value lane, Value *x,
                       Value *y)
{
    Division first = first_pixel(c, program, pass);
    if (!pass->order) {
        Division pixel = divide(c, add(c, lane, first.remainder), pass->width);
        *x = pixel.remainder;
        *y = row_to_y(c, pass, add(c, pixel.quotient, first.quotient));
        return;
    }
    Division block = divide(c, lane, 4), corner = divide(c, block.remainder, 2);
    block = divide(c, add(c, block.quotient, divide(c, first.remainder, 2).quotient), halves(pass->width));
    Value up = block.quotient;
    if (program->options.tile)
        up = divide(c, row_to_y(c, pass, add(c, block.quotient, first.quotient)), 2).quotient;
    *x = add(c, times(c, block.remainder, 2), corner.remainder);
    *y = add(c, times(c, up, 2), corner.quotient);
}

static Counter start_function(Builder *b, Module *module, const TensorProgram *program, const char *name,
                              const char *param)
{
    Counter c = {b, program->options.tile ? TYPE_F : TYPE_I};
    builder_start(b, module, name, (uint8_t[]){c.type}, 1);
    list_push(&module->arena, &module->names, param);
    ir_name(b, 1, module->names.count - 1);
    return c;
}

static Module *make_order(const TensorProgram *program, const TensorDraw *pass)
{
    Module *module = module_create();
    Builder b;
    Counter c = start_function(&b, module, program, "lane_of_pixel", "pixel");
    Division first = first_pixel(c, program, pass),
             pixel = divide(c, add(c, 1, first.remainder), pass->width);
    Division across = divide(c, pixel.remainder, 2);
    Division up = divide(c, row_to_y(c, pass, add(c, pixel.quotient, first.quotient)), 2);
    Value block = times(c, program->options.tile ? pixel.quotient : up.quotient, halves(pass->width));
    block = subtract(c, add(c, block, across.quotient), divide(c, first.remainder, 2).quotient);
    Value lane = add(c, times(c, block, 4), add(c, times(c, up.remainder, 2), across.remainder));
    if (c.type == TYPE_F)
        lane = ir_emit(&b, OP_ftos, TYPE_I, CONVERSION_IN_RANGE, &lane, 1);
    Function *function = builder_finish(&b, &lane, (uint8_t[]){TYPE_I}, 1);
    list_push(&module->arena, &module->functions, function);
    pass_simplify(module);
    return module;
}

static uint32_t block_count(uint32_t tile, uint32_t width, uint32_t height)
{
    if (!tile)
        return halves(width) * halves(height);
    uint32_t lone_pixels = width % 2 ? tile / width + 1 : 0; /* at the ends of rows */
    return (tile + lone_pixels) / 2 + 1;
}

void tensor_assign_lanes(const TensorProgram *program, TensorDraw *pass)
{
    Module *module = pass->module;
    uint32_t tile = program->options.tile;
    pass->lanes = pass->pixels = tile ? tile : pass->width * pass->height;
    if (module_find(module, DERIVATIVE)) {
        pass->order = make_order(program, pass);
        pass->lanes = 4 * block_count(tile, pass->width, pass->height);
    }
    Arena arena = {0};
    Builder b;
    const Function *entry = module_entry(module);
    Counter c = start_function(&b, module, program, entry->name, "lane");
    Rewrite r = rewrite_start(&b, entry, rewrite_copy, NULL, &arena);
    Value x, y;
    place_lane(c, program, pass, 1, &x, &y);
    r.map[1] = centre(c, x);
    r.map[2] = centre(c, y);
    for (Value param = 1; param <= 2; param++) {
        list_push(&module->arena, &module->names, param == 1 ? "gl_FragCoord.x" : "gl_FragCoord.y");
        ir_name(&b, r.map[param], module->names.count - 1);
    }
    replace_entry(module, rewrite_finish_function(&r));
    pass_simplify(module);
    arena_free(&arena);
}
