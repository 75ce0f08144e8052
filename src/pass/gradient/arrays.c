/* Arrays in the reverse pass. Each active one has a "shadow" for its adjoints: a load adds to the shadow's
 * element, and a store takes what has gathered there. A loop or a call that is run again must find its arrays
 * as they were, so those that change in the meantime are copied aside first. */
#include "pass/gradient/sweep.h"

/* How some code uses a variable. It is not read if the code has declared it first. */
enum { IS_READ = 1, IS_WRITTEN = 2, IS_CLEARED = 4, IS_CLEARED_TWICE = 8 };

static uint8_t *accesses_in(const Reversal *reversal, const Function *function, const Value *ends,
                            Value first, Value end, Arena *arena)
{
    uint32_t count = reversal->arrays.count ? reversal->arrays.items[reversal->arrays.count - 1] + 1 : 0;
    uint8_t *how = arena_array(arena, uint8_t, count);
    Value *declared_until = arena_array(arena, Value, count);
    for (Value at = first; count && at < end; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op == OP_load && at >= declared_until[inst->imm]) {
            how[inst->imm] |= IS_READ;
        } else if (inst->op == OP_store) {
            how[inst->imm] |= IS_WRITTEN;
        } else if (inst->op == OP_clear) {
            how[inst->imm] |= IS_WRITTEN | (how[inst->imm] & IS_CLEARED ? IS_CLEARED_TWICE : IS_CLEARED);
            declared_until[inst->imm] = ends[at];
        }
        for (uint32_t i = 0; inst->op == OP_call && i < reversal->arrays.count; i++) {
            uint32_t array = reversal->arrays.items[i];
            if (reversal->module->variables.items[array].is_global)
                how[array] |= reversal->accesses[inst->imm][array];
        }
    }
    return how;
}

uint32_t add_repeating_variable(Module *module, const char *name, const uint8_t *types, uint32_t size,
                                uint32_t count)
{
    uint8_t *all = arena_array(&module->arena, uint8_t, (size_t)size *count);
    for (size_t i = 0; i < count; i++)
        memcpy(all + i * size, types, size);
    list_push(&module->arena, &module->variables, (Variable){name, size * count, .types = all});
    return module->variables.count - 1;
}

void arrays_survey(Reversal *reversal)
{
    Module *module = reversal->module;
    const bool *is_used = module_used_variables(module, reversal->arena);
    uint32_t count = module->variables.count;
    reversal->shadows = arena_array(reversal->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!is_used[i] || module->variables.items[i].contents)
            continue;
        list_push(reversal->arena, &reversal->arrays, i);
        if (!reversal->activity.variables[i])
            continue;
        reversal->shadows[i] =
            add_repeating_variable(module, "shadow", (uint8_t[]){TYPE_F}, 1, module->variables.items[i].size);
        module->variables.items[reversal->shadows[i]].is_global = true;
    }
    reversal->accesses = (uint8_t **)arena_array(reversal->arena, void *, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        reversal->accesses[i] = accesses_in(reversal, function, arm_ends(function, reversal->arena), 0,
                                            function->insts.count, reversal->arena);
    }
}

/* Snapshots */

Value emit_counted_loop(Builder *b)
{
    return ir_loop(b, (Value[]){ir_int(b, 0)}, 1);
}

void end_counted_loop(Builder *b, Value loop, uint32_t count)
{
    Value next = ir_iadd(b, loop + 1, ir_int(b, 1));
    ir_if(b, ir_ieq(b, next, ir_int(b, count)));
    ir_exit(b, loop, NULL, 0);
    ir_close(b);
    ir_end(b, &next, 1, NULL, 0);
}

static void copy_arrays(const Sweep *s, const Snapshots *snapshots, Value index, bool restores)
{
    Builder *b = s->r.b;
    for (uint32_t i = 0; i < snapshots->arrays.count; i++) {
        const uint32_t variables[] = {snapshots->arrays.items[i], snapshots->copies.items[i]};
        const Variable *array = &b->module->variables.items[variables[0]];
        uint32_t period = variable_period(array);
        uint32_t turns = array->size / period;
        Value start = ir_imul(b, index, ir_int(b, array->size)), loop = emit_counted_loop(b);
        for (uint32_t member = 0; member < period; member++) {
            Value element = ir_iadd(b, ir_imul(b, loop + 1, ir_int(b, period)), ir_int(b, member));
            const Value places[] = {element, ir_iadd(b, start, element)};
            ir_store(b, variables[!restores], places[!restores],
                     ir_load(b, variables[restores], array->types[member], places[restores]));
        }
        end_counted_loop(b, loop, turns);
    }
}

Snapshots snapshots_create(const Sweep *s, Numbers arrays, uint32_t count)
{
    Module *module = s->reversal->module;
    Snapshots snapshots = {.arrays = arrays};
    for (uint32_t i = 0; i < arrays.count; i++) {
        Variable array = module->variables.items[arrays.items[i]];
        list_push(s->r.arena, &snapshots.copies,
                  add_repeating_variable(module, "snapshots", array.types, array.size, count));
    }
    return snapshots;
}

void snapshots_take(const Sweep *s, const Snapshots *snapshots, Value index)
{
    copy_arrays(s, snapshots, index, false);
}

void snapshots_restore(const Sweep *s, const Snapshots *snapshots, Value index)
{
    copy_arrays(s, snapshots, index, true);
}

Numbers arrays_save_inputs(Sweep *s, Value at)
{
    const Reversal *reversal = s->reversal;
    const Function *function = s->r.from;
    Value after = ir_skip(function, at), scope_end = ir_inst(function, s->scope)->imm;
    Arena scratch = {0};
    const uint8_t *inside = accesses_in(reversal, function, s->arm_ends, at, after, &scratch);
    const uint8_t *onward = accesses_in(reversal, function, s->arm_ends, at, scope_end, &scratch);
    const uint8_t *around = accesses_in(reversal, function, s->arm_ends, s->scope, scope_end, &scratch);
    Numbers saved = {0}, changing = {0};
    for (uint32_t i = 0; i < reversal->arrays.count; i++) {
        uint32_t array = reversal->arrays.items[i];
        /* A second declaration, even in another arm, overwrites the array in every lane. */
        if (!(inside[array] & IS_READ) || !(onward[array] & IS_WRITTEN || around[array] & IS_CLEARED_TWICE))
            continue;
        Numbers *list =
            ir_inst(function, at)->op == OP_loop && inside[array] & IS_WRITTEN ? &changing : &saved;
        list_push(s->r.arena, list, array);
    }
    arena_free(&scratch);
    s->snapshots[at] = snapshots_create(s, saved, 1);
    snapshots_take(s, &s->snapshots[at], ir_int(s->r.b, 0));
    return changing;
}

/* Shadows */

void array_reverse_access(Sweep *s, Value at)
{
    Builder *b = s->r.b;
    const Inst *inst = ir_inst(s->r.from, at);
    uint32_t shadow = s->reversal->shadows[inst->imm];
    if (inst->op == OP_clear) {
        /* A `clear` would let later stores write in idle lanes, whose shadows must stay zero. */
        Value loop = emit_counted_loop(b);
        ir_store(b, shadow, loop + 1, ir_float(b, 0));
        end_counted_loop(b, loop, b->module->variables.items[shadow].size);
        return;
    }
    const Value *x = rewrite_operands(&s->r, at, 0);
    if (inst->op == OP_load && s->adjoints[at]) {
        ir_store(b, shadow, x[0], ir_fadd(b, ir_load(b, shadow, TYPE_F, x[0]), s->adjoints[at]));
    } else if (inst->op == OP_store && ir_type(b, x[1]) == TYPE_F) {
        sweep_add(s, ir_operands(s->r.from, at)[1],
                  ir_select(b, x[2], ir_load(b, shadow, TYPE_F, x[0]), ir_float(b, 0)));
        ir_emit(b, OP_store, TYPE_V, shadow, (Value[]){x[0], ir_float(b, 0), x[2]}, 3);
    }
}
