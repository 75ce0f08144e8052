/* Functions, calls and control flow.
 *
 * SPIR-V writes a function as blocks that jump to one another, but the IR has only nested regions, as GLSL
 * does. The nesting need not be discovered: the block that opens an `if`, a loop or a switch has a merge
 * instruction, which names the block where that construct ends. So the blocks are followed from the first,
 * with a list of the open constructs. A jump to the end of one, such as a `break`, becomes an exit to its
 * label; any other jump just goes on with the block that it names. */
#include "front/spirv/walk.h"

#include "base/prefix.h"

static const uint32_t *next(const uint32_t *words)
{
    return words + length_of(words);
}

/* Parameters, which are the instructions after OpFunction */

static const uint32_t *parameter_from(const uint32_t *words)
{
    while (opcode_of(words) == SpvOpLine || opcode_of(words) == SpvOpNoLine)
        words = next(words);
    return opcode_of(words) == SpvOpFunctionParameter ? words : NULL;
}

#define FOR_EACH_PARAMETER(parameter, function)                                              \
    for (const uint32_t *(parameter) = parameter_from(next((function)->words)); (parameter); \
         (parameter) = parameter_from(next(parameter)))

static const SpirvType *passed_type(Importer *im, const uint32_t *parameter)
{
    const SpirvType *type = type_at(im, parameter[1]);
    return type->op == SpvOpTypePointer ? type->element : type;
}

/* An instruction names the memory that it accesses. So a function that takes an image, or a pointer into a
 * buffer or shared memory, is imported again for each call, with the parameter bound to the caller's memory.
 */
static bool is_bound(Importer *im, const uint32_t *parameter)
{
    const SpirvType *type = type_at(im, parameter[1]);
    if (!im->input->subgroup_size || type->op != SpvOpTypePointer)
        return im->input->subgroup_size && type->is_storage;
    if (type->storage == SpvStorageClassUniformConstant)
        return type->element->is_storage || !im->input->keeps_uniforms;
    return type->storage != SpvStorageClassFunction && type->storage != SpvStorageClassPrivate &&
           type->storage != SpvStorageClassInput;
}

static bool has_bound_parameter(Importer *im, const Id *function)
{
    FOR_EACH_PARAMETER (words, function)
        if (is_bound(im, words))
            return true;
    return false;
}

static bool is_bound_pointer(Importer *im, const uint32_t *parameter)
{
    return is_bound(im, parameter) && type_at(im, parameter[1])->op == SpvOpTypePointer;
}

/* A large parameter is a variable that its callers fill and read back. */
static bool is_in_memory(Importer *im, const uint32_t *parameter)
{
    return !is_bound(im, parameter) && is_large(im, passed_type(im, parameter));
}

static bool is_copied_out(Importer *im, const uint32_t *parameter)
{
    const SpirvType *type = type_at(im, parameter[1]);
    return type->op == SpvOpTypePointer && !type->element->has_sampler &&
           id_at(im, parameter[2])->is_written && !is_bound(im, parameter);
}

typedef LIST(Value) ValueList;
typedef LIST(uint8_t) TypeList;

static void add_values(Importer *im, ValueList *list, Scalars value)
{
    for (uint32_t i = 0; i < value.count; i++)
        list_push(&im->arena, list, value.at[i]);
}

static void add_types(Importer *im, TypeList *list, const SpirvType *type)
{
    for (uint32_t i = 0; i < type->size; i++)
        list_push(&im->arena, list, type->scalar_types[i]);
}

/* A function returns its value, then the parameters that it may have written. */
static TypeList result_types(Importer *im, const Id *function)
{
    TypeList types = {0};
    if (!is_large(im, type_at(im, function->words[1])))
        add_types(im, &types, type_at(im, function->words[1]));
    FOR_EACH_PARAMETER (words, function)
        if (is_copied_out(im, words) && !is_in_memory(im, words))
            add_types(im, &types, passed_type(im, words));
    return types;
}

static Scalars take_values(Importer *im, Value *first, uint32_t count)
{
    *first += count;
    return scalars_from(im, *first - count, count);
}

/* Calls */

static bool is_opaque_marker(const Id *function)
{
    return function->name && starts_with(function->name, SPIRV_OPAQUE_FUNCTION "(");
}

static bool is_equal_marker(const Importer *im, const Id *function)
{
    return im->input->source && !im->input->subgroup_size && function->spirv_name &&
           starts_with(function->spirv_name, SPIRV_EQUAL_FUNCTION "(");
}

static Location parameter_location(Importer *im, const uint32_t *parameter)
{
    return variable_location(passed_type(im, parameter), id_at(im, parameter[2])->pointer.variable);
}

static Scalars argument(Importer *im, uint32_t id, const char *name)
{
    const SpirvType *type = type_at(im, id);
    if (type->op != SpvOpTypePointer)
        return value_of(im, id);
    return is_out_argument(im, id) ? unwritten_scalars(im, type->element, name) : load_pointer(im, id);
}

static ValueList pass_arguments(Importer *im, const Id *callee, const uint32_t *given)
{
    ValueList arguments = {0};
    FOR_EACH_PARAMETER (words, callee) {
        if (is_bound_pointer(im, words))
            add_values(im, &arguments, pointer_scalars(im, *given));
        else if (!is_in_memory(im, words))
            add_values(im, &arguments, argument(im, *given, id_at(im, words[2])->name));
        else if (type_at(im, *given)->op != SpvOpTypePointer)
            store_value(im, parameter_location(im, words), *given);
        else if (is_out_argument(im, *given))
            declare_unwritten(im, passed_type(im, words), id_at(im, words[2])->pointer.variable,
                              id_at(im, words[2])->name);
        else
            copy_memory(im, parameter_location(im, words), location_of(im, *given));
        given++;
    }
    return arguments;
}

static void discard(Importer *im)
{
    if (im->input->trace)
        ir_emit(im->b, OP_trace, TYPE_V, UNNAMED_TRACE_POINT, NULL, 0);
    ir_store(im->b, im->discarded, ir_int(im->b, 0), ir_bool(im->b, true));
}

static void leave_if_discarded(Walk *walk)
{
    Builder *b = walk->im->b;
    walk->function->may_discard = true;
    ir_if(b, load_scalars(walk->im, walk->im->discarded).at[0]);
    ir_exit(b, walk->body, NULL, 0);
    ir_close(b);
}

static void add_function(Importer *im, Id *function);

static void bind_parameters(Importer *im, Id *callee, const uint32_t *given)
{
    FOR_EACH_PARAMETER (words, callee) {
        const Pointer *pointer = &id_at(im, *given++)->pointer;
        if (!is_bound(im, words))
            continue;
        if (!pointer->memory &&
            check_supported(im, pointer->root ? type_at(im, pointer->root)->element->unsupported : NULL))
            import_fail_as(UNSUPPORTED, im,
                           "an argument must be one image, buffer or shared variable, not a choice");
        id_at(im, words[2])->pointer = *pointer;
    }
    if (!has_failed(im))
        add_function(im, callee);
    im->b->unreachable |= has_failed(im);
}

static void import_call(Walk *walk, const uint32_t *call)
{
    Importer *im = walk->im;
    Id *callee = id_at(im, call[3]);
    if (is_opaque_marker(callee) && length_of(call) == 5) {
        define_result(im, call, argument(im, call[4], NULL));
        return;
    }
    if (is_equal_marker(im, callee)) {
        define_result(im, call, scalars_from(im, compare_values(im, call[4], call[5]), 1));
        return;
    }
    if (has_bound_parameter(im, callee))
        bind_parameters(im, callee, call + 4);
    if (im->b->unreachable)
        return;
    ValueList arguments = pass_arguments(im, callee, call + 4);
    TypeList types = result_types(im, callee);
    Value result = ir_emit_with_results(im->b, OP_call, callee->function - 1, arguments.items,
                                        arguments.count, types.items, types.count);
    if (is_large(im, type_at(im, call[1])))
        define_from_location(im, call, variable_location(type_at(im, call[1]), callee->result));
    else
        define_result(im, call, take_values(im, &result, type_at(im, call[1])->size));
    const uint32_t *given = call + 4;
    FOR_EACH_PARAMETER (words, callee) {
        if (is_copied_out(im, words) && is_in_memory(im, words))
            copy_memory(im, location_to_write(im, *given), parameter_location(im, words));
        else if (is_copied_out(im, words))
            store_pointer(im, *given, take_values(im, &result, passed_type(im, words)->size));
        given++;
    }
    if (callee->may_discard)
        leave_if_discarded(walk);
}

/* Phis are variables, written on each edge and read at the top of their block. */

static uint32_t phi_variable(Importer *im, const uint32_t *phi)
{
    Id *id = id_at(im, phi[2]);
    const SpirvType *type = type_at(im, phi[1]);
    if (type->op == SpvOpTypePointer)
        import_fail_as(UNSUPPORTED, im, "variable pointers are not supported");
    if (!id->table) {
        id->table = 1 + module_add_variable(im->module, "phi", type->size, type->scalar_types);
        list_push(&im->arena, &im->own_variables, &id->table);
    }
    return id->table - 1;
}

void feed_phis(Importer *im, uint32_t from, uint32_t to)
{
    for (const uint32_t *words = next(id_at(im, to)->words);; words = next(words)) {
        SpvOp opcode = opcode_of(words);
        if (opcode != SpvOpPhi && opcode != SpvOpLine && opcode != SpvOpNoLine)
            return;
        for (uint32_t i = 3; opcode == SpvOpPhi && i + 1 < length_of(words); i += 2)
            if (words[i + 1] == from)
                store_scalars(im, phi_variable(im, words), value_of(im, words[i]));
    }
}

/* Straight-line code */

static void import_extended(Importer *im, const uint32_t *words)
{
    const Id *set = id_at(im, words[3]);
    if (set->is_glsl_std)
        import_glsl_std(im, words);
    else if (!strstr(set->name, "NonSemantic.") && !strstr(set->name, "DebugInfo"))
        import_fail_as(UNSUPPORTED, im, "the instruction set %s is not supported", set->name);
}

static void import_instruction(Walk *walk, const uint32_t *words)
{
    Importer *im = walk->im;
    Value first = im->b->function->insts.count;
    if (im->input->is_checked)
        check_before(im, words);
    switch (opcode_of(words)) {
    case SpvOpNop:
    case SpvOpNoLine:
    case SpvOpUndef:
    case SpvOpAssumeTrueKHR:
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge: break;
    case SpvOpLine: set_line(im, words); break;
    case SpvOpExpectKHR: define_result(im, words, value_of(im, words[3])); break;
    case SpvOpPhi: define_result(im, words, load_scalars(im, phi_variable(im, words))); break;
    case SpvOpFunctionCall: import_call(walk, words); break;
    case SpvOpExtInst: import_extended(im, words); break;
    case SpvOpIsHelperInvocationEXT: define_result(im, words, zero_scalars(im, type_at(im, words[1]))); break;
    case SpvOpDemoteToHelperInvocation:
        discard(im);
        leave_if_discarded(walk);
        break;
    default:
        if (im->input->subgroup_size &&
            (import_reference(im, words) || import_storage_image(im, words) ||
             import_buffer_access(im, words) || import_atomic(im, words) || import_subgroup(im, words)))
            break;
        if (!import_memory(im, words) && !import_large_value(im, words) && !import_image(im, words) &&
            !import_arithmetic(im, words))
            import_unsupported(im, words);
    }
    if (im->input->is_checked)
        check_after(im, words, first);
    if (im->input->trace)
        trace_operation(im, words);
    if (im->imported_insts + im->b->function->insts.count > MAX_IMPORTED_INSTS)
        import_fail_as(LIMIT, im, "the shader is too large: the limit is %d scalar operations",
                       MAX_IMPORTED_INSTS);
}

/* Control flow */

Ending ending_of(Importer *im, uint32_t block)
{
    Ending ending = {NULL, id_at(im, block)->words};
    for (; !ends_block(opcode_of(ending.last)); ending.last = next(ending.last))
        if (opcode_of(ending.last) == SpvOpLoopMerge || opcode_of(ending.last) == SpvOpSelectionMerge)
            ending.merge = ending.last;
    return ending;
}

const Target *find_target(const Walk *walk, uint32_t block)
{
    for (uint32_t i = walk->targets.count; i-- > 0;)
        if (walk->targets.items[i].block == block)
            return &walk->targets.items[i];
    return NULL;
}

void open_target(Walk *walk, uint32_t block, Value label)
{
    list_push(&walk->im->arena, &walk->targets, (Target){block, label});
}

void close_target(Walk *walk)
{
    walk->targets.count--;
    ir_close(walk->im->b);
}

static void take_edge(Walk *walk, uint32_t from, uint32_t to, uint32_t stop)
{
    feed_phis(walk->im, from, to);
    follow(walk, to, stop);
}

/* Returns the block to go on with. */
static uint32_t import_conditional(Walk *walk, uint32_t block, const uint32_t *branch, uint32_t merge,
                                   uint32_t stop)
{
    Builder *b = walk->im->b;
    Value condition = value_of(walk->im, branch[1]).at[0];
    for (uint32_t side = 0; side < 2 && !merge; side++) {
        uint32_t leaving = branch[2 + side], staying = branch[3 - side];
        if (leaving == stop || !find_target(walk, leaving))
            continue;
        ir_if(b, side ? ir_not(b, condition) : condition);
        take_edge(walk, block, leaving, stop);
        ir_close(b);
        feed_phis(walk->im, block, staying);
        return staying;
    }
    merge = merge ? merge : stop;
    open_target(walk, merge, ir_block(b));
    ir_if(b, condition);
    take_edge(walk, block, branch[2], merge);
    ir_else(b, NULL, 0);
    take_edge(walk, block, branch[3], merge);
    ir_close(b);
    close_target(walk);
    return merge;
}

static void import_return(Walk *walk, const uint32_t *words)
{
    Importer *im = walk->im;
    if (opcode_of(words) == SpvOpReturnValue)
        store_value(im, variable_location(type_at(im, words[1]), walk->function->result), words[1]);
    if (opcode_of(words) == SpvOpKill || opcode_of(words) == SpvOpTerminateInvocation) {
        discard(im);
        walk->function->may_discard = true;
    }
    ir_exit(im->b, walk->body, NULL, 0);
}

/* Imports one block and any selection that it heads. Returns the block to go on with. */
static uint32_t import_block(Walk *walk, uint32_t block, Ending ending, uint32_t stop)
{
    Importer *im = walk->im;
    for (const uint32_t *words = next(id_at(im, block)->words); words < ending.last && !im->b->unreachable;
         words = next(words))
        import_instruction(walk, words);
    if (im->b->unreachable)
        return stop;
    uint32_t merge = ending.merge && opcode_of(ending.merge) == SpvOpSelectionMerge ? ending.merge[1] : 0;
    switch (opcode_of(ending.last)) {
    case SpvOpBranch: feed_phis(im, block, ending.last[1]); return ending.last[1];
    case SpvOpBranchConditional: return import_conditional(walk, block, ending.last, merge, stop);
    case SpvOpSwitch:
        import_switch(walk, block, ending.last, merge ? merge : stop);
        return merge ? merge : stop;
    default: import_return(walk, ending.last); return stop;
    }
}

static uint32_t import_loop(Walk *walk, uint32_t header, Ending ending)
{
    Builder *b = walk->im->b;
    uint32_t merge = ending.merge[1], continuing = ending.merge[2];
    for (const uint32_t *words = id_at(walk->im, header)->words; words < ending.last; words = next(words))
        if (opcode_of(words) == SpvOpLine)
            set_line(walk->im, words);
    uint32_t place = b->place;
    open_target(walk, merge, ir_loop(b, NULL, 0));
    open_target(walk, continuing, ir_block(b));
    follow(walk, import_block(walk, header, ending, continuing), continuing);
    close_target(walk);
    follow(walk, continuing, header);
    b->place = place;
    close_target(walk);
    return merge;
}

void follow(Walk *walk, uint32_t block, uint32_t stop)
{
    Importer *im = walk->im;
    if (++walk->depth > MAX_CONTROL_DEPTH)
        import_fail_as(LIMIT, im, "control flow is nested too deeply: the limit is %d levels",
                       MAX_CONTROL_DEPTH);
    while (block != stop && !im->b->unreachable && !has_failed(im)) {
        const Target *target = find_target(walk, block);
        if (target) {
            ir_exit(im->b, target->label, NULL, 0);
            break;
        }
        if (id_at(im, block)->last_import == im->current_import) {
            import_fail(im, "the SPIR-V control flow is not structured");
            break;
        }
        id_at(im, block)->last_import = im->current_import;
        Ending ending = ending_of(im, block);
        bool is_loop = ending.merge && opcode_of(ending.merge) == SpvOpLoopMerge;
        block = is_loop ? import_loop(walk, block, ending) : import_block(walk, block, ending, stop);
    }
    walk->depth--;
}

/* Functions */

static void receive_parameters(Importer *im, const Id *function)
{
    Value given = 1;
    FOR_EACH_PARAMETER (words, function) {
        const SpirvType *type = type_at(im, words[1]);
        if (is_bound_pointer(im, words)) {
            define_result(im, words, take_values(im, &given, ADDRESS_SCALARS));
            continue;
        }
        Scalars value = take_values(im, &given, is_in_memory(im, words) ? 0 : passed_type(im, words)->size);
        if (type->op == SpvOpTypePointer) {
            declare_variable(im, words[2], type);
            im->module->variables.items[id_at(im, words[2])->pointer.variable].is_global =
                is_in_memory(im, words);
            store_pointer(im, words[2], value);
        } else if (is_in_memory(im, words)) {
            uint32_t variable = module_add_variable(im->module, "argument", type->size, type->scalar_types);
            im->module->variables.items[variable].is_global = true;
            id_at(im, words[2])->pointer.variable = variable;
            define_from_location(im, words, (Location){type, .pointer.variable = variable, .is_fixed = true});
        } else {
            define_result(im, words, value);
        }
    }
}

/* The first block's id. The line is that of the first thing in the function that has one. */
static uint32_t find_start(Importer *im, const Id *function)
{
    uint32_t block = 0;
    for (const uint32_t *words = function->words; opcode_of(words) != SpvOpFunctionEnd; words = next(words)) {
        if (opcode_of(words) == SpvOpLabel && !block)
            block = words[1];
        if (opcode_of(words) == SpvOpLine && !im->b->place)
            set_line(im, words);
        if (block && im->b->place)
            break;
    }
    if (!block)
        import_fail(im, "the function %s has no body", im->b->function->name);
    return block;
}

static const char *plain_name(Importer *im, const Id *function)
{
    const char *name = function->name ? function->name : "function";
    return arena_string(&im->module->arena, name, strcspn(name, "("));
}

static Function *build_function(Importer *im, Id *function)
{
    TypeList parameters = {0}, types = result_types(im, function);
    static const uint8_t address_types[ADDRESS_SCALARS] = {TYPE_I, TYPE_B, TYPE_I};
    static const SpirvType address = {.size = ADDRESS_SCALARS, .scalar_types = address_types};
    FOR_EACH_PARAMETER (words, function)
        if (!is_in_memory(im, words))
            add_types(im, &parameters, is_bound_pointer(im, words) ? &address : passed_type(im, words));
    Builder b;
    builder_start(&b, im->module, plain_name(im, function), parameters.items, parameters.count);
    im->b = &b;
    im->current_import = ++im->import_count;
    if (function->line)
        set_line(im, function->line);
    uint32_t start = find_start(im, function);
    receive_parameters(im, function);

    const SpirvType *returned = type_at(im, function->words[1]);
    function->result = module_add_variable(im->module, "result", returned->size, returned->scalar_types);
    im->module->variables.items[function->result].is_global = is_large(im, returned);
    clear_variable(im, function->result);
    Walk walk = {im, function, .body = ir_block(&b)};
    follow(&walk, start, 0);
    ir_close(&b);

    ValueList results = {0};
    if (!is_large(im, returned))
        add_values(im, &results, load_scalars(im, function->result));
    FOR_EACH_PARAMETER (words, function)
        if (is_copied_out(im, words) && !is_in_memory(im, words))
            add_values(im, &results, load_pointer(im, words[2]));
    im->b = NULL;
    return builder_finish(&b, results.items, types.items, types.count);
}

/* This may interrupt the building of a caller. */
static void add_function(Importer *im, Id *function)
{
    Module *module = im->module;
    Builder *caller = im->b;
    bool caller_needs_carriers = im->needs_carriers;
    uint32_t caller_import = im->current_import, variables = im->own_variables.count;
    uint32_t functions = module->functions.count, insts = im->imported_insts;
    Function *built = NULL;
    do {
        while (module->functions.count > functions)
            function_destroy(module->functions.items[--module->functions.count]);
        im->imported_insts = insts;
        im->needs_carriers = false;
        function_destroy(built);
        built = build_function(im, function);
    } while (im->needs_carriers && !has_failed(im));
    im->imported_insts += built->insts.count;
    list_push(&module->arena, &module->functions, built);
    function->function = module->functions.count;
    while (im->own_variables.count > variables)
        *im->own_variables.items[--im->own_variables.count] = 0;
    im->b = caller;
    im->needs_carriers = caller_needs_carriers;
    im->current_import = caller_import;
}

void import_function(Importer *im, uint32_t id, uint32_t depth)
{
    Id *function = id_at(im, id);
    if (function->is_importing)
        import_fail(im, "%s calls itself, and recursion is not allowed", plain_name(im, function));
    if (depth > MAX_CALL_DEPTH)
        import_fail_as(LIMIT, im, "calls are nested too deeply: the limit is %d levels", MAX_CALL_DEPTH);
    if (function->is_scanned || has_failed(im))
        return;
    function->is_importing = true;
    for (const uint32_t *words = function->words; opcode_of(words) != SpvOpFunctionEnd; words = next(words))
        if (opcode_of(words) == SpvOpFunctionCall && !is_opaque_marker(id_at(im, words[3])) &&
            !is_equal_marker(im, id_at(im, words[3])))
            import_function(im, words[3], depth + 1);
    function->is_importing = false;
    if (has_failed(im))
        return;

    scan_accesses(im, function->words);
    function->is_scanned = true;
    if (!has_bound_parameter(im, function))
        add_function(im, function);
}
