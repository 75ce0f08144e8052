/* Subgroup operations, all in terms of the IR's ballot, shuffle and reduce. */
#include "front/spirv/kernel_import.h"

static uint32_t subgroup_size(const Builder *b)
{
    return b->module->compute.subgroup_size;
}

static uint32_t ballot_words(const Builder *b)
{
    return subgroup_size(b) > 64 ? BALLOT_WORDS : 2;
}

static Value emit_ballot(Builder *b, Value vote, uint32_t word)
{
    return 32 * word < subgroup_size(b) ? ir_emit(b, OP_ballot, TYPE_I, word, &vote, 1) : ir_int(b, 0);
}

static Value is_zero(Builder *b, Value x)
{
    return ir_ieq(b, x, ir_int(b, 0));
}

static Value emit_none(Builder *b, Value vote)
{
    Value votes = emit_ballot(b, vote, 0);
    for (uint32_t word = 1; word < ballot_words(b); word++)
        votes = ir_ior(b, votes, emit_ballot(b, vote, word));
    return is_zero(b, votes);
}

static Value emit_reduce(Builder *b, Op op, ReduceKind kind, uint32_t cluster, Value x)
{
    return ir_emit(b, OP_reduce, ir_ops[op].result, REDUCE_IMM(op, kind, cluster),
                   (Value[]){x, ir_bool(b, true)}, 2);
}

static Value emit_first_lane(Builder *b)
{
    return emit_reduce(b, OP_umin, REDUCE_TOTAL, subgroup_size(b), emit_lane(b));
}

static Value emit_shuffle(Builder *b, ShuffleKind kind, Value x, Value lane)
{
    if (b->unreachable)
        return 0;
    if (ir_type(b, x) != TYPE_B)
        return ir_emit(b, OP_shuffle, ir_type(b, x), kind, (Value[]){x, lane, ir_bool(b, true)}, 3);
    Value moved = emit_shuffle(b, kind, ir_element_to_bits(b, NUMERIC_BOOL, x), lane);
    return ir_element_from_bits(b, NUMERIC_BOOL, moved);
}

static void shuffle_all(Builder *b, ShuffleKind kind, Scalars x, Value lane, Scalars result)
{
    for (uint32_t i = 0; i < result.count; i++)
        result.at[i] = emit_shuffle(b, kind, x.at[i], lane);
}

static Value emit_all_equal(Builder *b, Scalars x)
{
    Value first = emit_first_lane(b), same = ir_bool(b, true);
    for (uint32_t i = 0; i < x.count && !b->unreachable; i++) {
        Value theirs = emit_shuffle(b, SHUFFLE_INDEX, x.at[i], first);
        Type type = ir_type(b, theirs);
        same = ir_and(b, same,
                      type == TYPE_B ? ir_not(b, ir_xor(b, x.at[i], theirs))
                                     : ir_op2(b, type == TYPE_F ? OP_feq : OP_ieq, x.at[i], theirs));
    }
    return emit_none(b, ir_not(b, same));
}

/* Ballots */

static Value emit_has_lane(Builder *b, const Value *ballot, Value lane)
{
    Value word = ballot[0];
    for (uint32_t i = 1; i < ballot_words(b); i++)
        word = ir_select(b, ir_ult(b, lane, ir_int(b, 32 * i)), word, ballot[i]);
    Value shifted = ir_ushr(b, word, lane), is_set = ir_not(b, is_zero(b, ir_iand(b, shifted, ir_int(b, 1))));
    return ir_and(b, is_set, ir_ult(b, lane, ir_int(b, 32 * ballot_words(b))));
}

static Value count_lanes_below(Builder *b, const Value *ballot, Value end)
{
    Value count = ir_int(b, 0);
    for (uint32_t word = 0; word < ballot_words(b); word++)
        count =
            ir_iadd(b, count, emit_bit_count(b, ir_iand(b, ballot[word], emit_lanes_below(b, end, word))));
    return count;
}

static Value count_lanes(Builder *b, uint32_t operation, const Value *ballot)
{
    if (operation == SpvGroupOperationReduce)
        return count_lanes_below(b, ballot, ir_int(b, subgroup_size(b)));
    Value lane = emit_lane(b);
    return count_lanes_below(b, ballot,
                             ir_iadd(b, lane, ir_int(b, operation == SpvGroupOperationInclusiveScan)));
}

/* All ones when the ballot is empty. */
static Value find_lane(Builder *b, const Value *ballot, bool wants_lowest)
{
    Value found = 0;
    for (uint32_t step = 0; step < ballot_words(b); step++) {
        uint32_t i = wants_lowest ? ballot_words(b) - 1 - step : step;
        Value word = ir_iand(b, ballot[i], emit_lanes_below(b, ir_int(b, subgroup_size(b)), i));
        Value lane =
            emit_highest_bit(b, wants_lowest ? ir_iand(b, word, ir_isub(b, ir_int(b, 0), word)) : word);
        lane = ir_ior(b, lane, ir_int(b, 32 * i));
        found = step ? ir_select(b, is_zero(b, word), found, lane) : lane;
    }
    return found;
}

/* Arithmetic */

static uint64_t wide_identity(Op op)
{
    switch (op) {
    case OP_imul: return 1;
    case OP_fmul: return 0x3ffULL << 52;
    case OP_fmin: return 0x7ffULL << 52;
    case OP_fmax: return 0xfffULL << 52;
    case OP_smin: return INT64_MAX;
    case OP_smax: return 1ULL << 63;
    case OP_umin:
    case OP_iand: return UINT64_MAX;
    default: return 0;
    }
}

/* `reduce` has 32 bits, so this visits the cluster's lanes in turn. */
static Wide reduce_wide(Builder *b, Op op, ReduceKind kind, uint32_t cluster, Wide x)
{
    Value everyone = ir_bool(b, true), lane = emit_lane(b), active[BALLOT_WORDS];
    for (uint32_t word = 0; word < BALLOT_WORDS; word++)
        active[word] = emit_ballot(b, everyone, word);
    Value first = ir_iand(b, lane, ir_int(b, 0 - cluster));
    Value end =
        kind == REDUCE_TOTAL ? ir_int(b, UINT32_MAX) : ir_iadd(b, lane, ir_int(b, kind == REDUCE_INCLUSIVE));
    Wide start = ir_wide_const(b, wide_identity(op));
    Value loop = ir_loop(b, (Value[]){ir_int(b, 0), start.low, start.high}, 3), step = loop + 1;
    Wide so_far = {loop + 2, loop + 3}, theirs;
    ir_if(b, ir_ieq(b, step, ir_int(b, cluster)));
    ir_exit(b, loop, (Value[]){so_far.low, so_far.high}, 2);
    ir_close(b);
    Value source = ir_iadd(b, first, step), counts = emit_has_lane(b, active, source);
    counts = ir_and(b, counts, ir_ult(b, source, end));
    theirs.low = emit_shuffle(b, SHUFFLE_INDEX, x.low, source);
    theirs.high = emit_shuffle(b, SHUFFLE_INDEX, x.high, source);
    Wide next = select_wide(b, counts, emit_wide(b, op, so_far, theirs), so_far);
    Value result = ir_end(b, (Value[]){ir_iadd(b, step, ir_int(b, 1)), next.low, next.high}, 3,
                          (uint8_t[]){TYPE_I, TYPE_I}, 2);
    return (Wide){result, result + 1};
}

static Value reduce_number(Builder *b, Numeric element, Op op, ReduceKind kind, uint32_t cluster, Value x)
{
    if (element == NUMERIC_BOOL) {
        Value bits = emit_reduce(b, op, kind, cluster, ir_element_to_bits(b, element, x));
        return ir_element_from_bits(b, element, bits);
    }
    bool is_signed = (op == OP_smin || op == OP_smax) && ir_elements[element].bytes < 4;
    Value result = emit_reduce(b, op, kind, cluster, is_signed ? ir_element_extend(b, element, x) : x);
    if (is_signed) { /* the identity is that of 32 bits */
        uint32_t most = (1U << (8 * ir_elements[element].bytes - 1)) - 1;
        Value least = ir_int(b, ~most);
        result = ir_clamp_int(b, result, least, ir_int(b, most));
    }
    return ir_element_narrow(b, element, result);
}

static void import_reduction(Importer *im, const uint32_t *words, Scalars result)
{
    static const uint8_t ops[] = {OP_iadd, OP_fadd, OP_imul, OP_fmul, OP_smin, OP_umin, OP_fmin, OP_smax,
                                  OP_umax, OP_fmax, OP_iand, OP_ior,  OP_ixor, OP_iand, OP_ior,  OP_ixor};
    Builder *b = im->b;
    Op op = ops[opcode_of(words) - SpvOpGroupNonUniformIAdd];
    const SpirvType *type = type_at(im, words[1]);
    bool is_clustered = words[4] == SpvGroupOperationClusteredReduce && length_of(words) > 6;
    uint32_t cluster = is_clustered ? constant_at(im, words[6], "a cluster's size") : subgroup_size(b);
    if (words[4] > SpvGroupOperationClusteredReduce)
        import_fail_as(UNSUPPORTED, im, "partitioned subgroup operations are not supported");
    if (!cluster || cluster & (cluster - 1))
        import_fail(im, "a cluster's size must be a power of two, not %u", cluster);
    /* A kernel may hold code for wider subgroups, behind a test of their size. */
    cluster = cluster < subgroup_size(b) ? cluster : subgroup_size(b);
    ReduceKind kind = words[4] == SpvGroupOperationInclusiveScan   ? REDUCE_INCLUSIVE
                      : words[4] == SpvGroupOperationExclusiveScan ? REDUCE_EXCLUSIVE
                                                                   : REDUCE_TOTAL;
    Scalars x = value_of(im, words[5]);
    for (uint32_t i = 0; i < result.count && !b->unreachable; i++) {
        if (!is_wide(type)) {
            result.at[i] = reduce_number(b, type->number, op, kind, cluster, x.at[i]);
            continue;
        }
        Wide reduced = reduce_wide(b, op, kind, cluster, (Wide){x.at[i], x.at[i + 1]});
        result.at[i] = reduced.low;
        result.at[++i] = reduced.high;
    }
}

/* The lane at `offset` within this one's aligned cluster. */
static Value lane_in_cluster(Builder *b, uint32_t cluster, Value offset)
{
    Value lane = emit_lane(b), first = ir_iand(b, lane, ir_int(b, 0 - cluster));
    return ir_ior(b, first, ir_iand(b, offset, ir_int(b, cluster - 1)));
}

/* `given` are the operands after the scope, which the extensions' older instructions lack. */
static void import_exchange(Importer *im, const uint32_t *words, const uint32_t *given, Scalars result)
{
    Builder *b = im->b;
    SpvOp opcode = opcode_of(words);
    size_t count = (size_t)(words + length_of(words) - given);
    bool has_operation = opcode == SpvOpGroupNonUniformBallotBitCount;
    Scalars x = count ? value_of(im, given[has_operation]) : new_scalars(im, 0);
    Value other = count > 1 && !has_operation ? value_of(im, given[1]).at[0] : 0;
    switch (opcode) {
    case SpvOpGroupNonUniformElect: {
        Value first = emit_first_lane(b);
        result.at[0] = ir_ieq(b, first, emit_lane(b));
        break;
    }
    case SpvOpSubgroupAllKHR:
    case SpvOpGroupNonUniformAll: result.at[0] = emit_none(b, ir_not(b, x.at[0])); break;
    case SpvOpSubgroupAnyKHR:
    case SpvOpGroupNonUniformAny: result.at[0] = ir_not(b, emit_none(b, x.at[0])); break;
    case SpvOpSubgroupAllEqualKHR:
    case SpvOpGroupNonUniformAllEqual: result.at[0] = emit_all_equal(b, x); break;
    case SpvOpSubgroupBallotKHR:
    case SpvOpGroupNonUniformBallot:
        for (uint32_t word = 0; word < result.count; word++)
            result.at[word] = emit_ballot(b, x.at[0], word);
        break;
    case SpvOpGroupNonUniformInverseBallot: result.at[0] = emit_has_lane(b, x.at, emit_lane(b)); break;
    case SpvOpGroupNonUniformBallotBitExtract: result.at[0] = emit_has_lane(b, x.at, other); break;
    case SpvOpGroupNonUniformBallotBitCount: result.at[0] = count_lanes(b, given[0], x.at); break;
    case SpvOpGroupNonUniformBallotFindLSB: result.at[0] = find_lane(b, x.at, true); break;
    case SpvOpGroupNonUniformBallotFindMSB: result.at[0] = find_lane(b, x.at, false); break;
    case SpvOpSubgroupFirstInvocationKHR:
    case SpvOpGroupNonUniformBroadcastFirst:
        shuffle_all(b, SHUFFLE_INDEX, x, emit_first_lane(b), result);
        break;
    case SpvOpGroupNonUniformShuffleXor: shuffle_all(b, SHUFFLE_XOR, x, other, result); break;
    case SpvOpGroupNonUniformShuffleUp: shuffle_all(b, SHUFFLE_UP, x, other, result); break;
    case SpvOpGroupNonUniformShuffleDown: shuffle_all(b, SHUFFLE_DOWN, x, other, result); break;
    case SpvOpGroupNonUniformQuadBroadcast:
        shuffle_all(b, SHUFFLE_INDEX, x, lane_in_cluster(b, 4, other), result);
        break;
    case SpvOpGroupNonUniformQuadSwap:
        shuffle_all(b, SHUFFLE_XOR, x, ir_iadd(b, other, ir_int(b, 1)), result);
        break;
    case SpvOpGroupNonUniformRotateKHR: {
        uint32_t cluster = count > 2 ? constant_at(im, given[2], "a cluster's size") : subgroup_size(b);
        shuffle_all(b, SHUFFLE_INDEX, x, lane_in_cluster(b, cluster, ir_iadd(b, other, emit_lane(b))),
                    result);
        break;
    }
    default: shuffle_all(b, SHUFFLE_INDEX, x, other, result);
    }
}

static bool is_reduction(SpvOp opcode)
{
    return opcode >= SpvOpGroupNonUniformIAdd && opcode <= SpvOpGroupNonUniformLogicalXor;
}

static bool are_alike(const SpirvType *a, const SpirvType *b)
{
    return a->size && a->op != SpvOpTypeStruct && a->op != SpvOpTypeArray && a->op == b->op &&
           type_holds(b, a->size, a->scalar_types[0]) && is_wide(a) == is_wide(b);
}

static bool suits_reduction(SpvOp opcode, const SpirvType *type)
{
    bool is_float = opcode == SpvOpGroupNonUniformFAdd || opcode == SpvOpGroupNonUniformFMul ||
                    opcode == SpvOpGroupNonUniformFMin || opcode == SpvOpGroupNonUniformFMax;
    bool is_logical = opcode >= SpvOpGroupNonUniformLogicalAnd;
    return is_wide(type) ? !is_logical
                         : type->scalar_types[0] == (is_float     ? TYPE_F
                                                     : is_logical ? TYPE_B
                                                                  : TYPE_I);
}

/* An older SPIRV-Tools checks no operand of these instructions. `given` are those after the scope. */
static bool has_right_types(Importer *im, const uint32_t *words, const uint32_t *given)
{
    SpvOp opcode = opcode_of(words);
    const SpirvType *result = type_at(im, words[1]);
    if (opcode == SpvOpGroupNonUniformElect)
        return type_holds(result, 1, TYPE_B);
    const SpirvType *x =
        type_at(im, given[is_reduction(opcode) || opcode == SpvOpGroupNonUniformBallotBitCount]);
    if (is_reduction(opcode))
        return are_alike(result, x) && suits_reduction(opcode, x);
    if (opcode != SpvOpGroupNonUniformBallotBitCount && given + 1 < words + length_of(words)) {
        const SpirvType *lane = type_at(im, given[1]);
        if (!lane->size || lane->scalar_types[0] != TYPE_I)
            return false;
    }
    switch (opcode) {
    case SpvOpSubgroupAllKHR:
    case SpvOpGroupNonUniformAll:
    case SpvOpSubgroupAnyKHR:
    case SpvOpGroupNonUniformAny: return type_holds(x, 1, TYPE_B) && type_holds(result, 1, TYPE_B);
    case SpvOpSubgroupAllEqualKHR:
    case SpvOpGroupNonUniformAllEqual: return x->size && type_holds(result, 1, TYPE_B);
    case SpvOpSubgroupBallotKHR:
    case SpvOpGroupNonUniformBallot: return type_holds(x, 1, TYPE_B) && type_holds(result, 4, TYPE_I);
    case SpvOpGroupNonUniformInverseBallot:
    case SpvOpGroupNonUniformBallotBitExtract:
        return type_holds(x, 4, TYPE_I) && type_holds(result, 1, TYPE_B);
    case SpvOpGroupNonUniformBallotBitCount:
    case SpvOpGroupNonUniformBallotFindLSB:
    case SpvOpGroupNonUniformBallotFindMSB: return type_holds(x, 4, TYPE_I) && type_holds(result, 1, TYPE_I);
    default: return are_alike(result, x);
    }
}

bool import_subgroup(Importer *im, const uint32_t *words)
{
    SpvOp opcode = opcode_of(words);
    bool has_scope = (opcode >= SpvOpGroupNonUniformElect && opcode <= SpvOpGroupNonUniformQuadSwap) ||
                     opcode == SpvOpGroupNonUniformRotateKHR;
    if (!has_scope && (opcode < SpvOpSubgroupBallotKHR || opcode > SpvOpSubgroupReadInvocationKHR))
        return false;
    Scalars result = new_scalars(im, type_at(im, words[1])->size);
    if (has_scope && constant_at(im, words[3], "the scope") != SpvScopeSubgroup)
        import_fail_as(UNSUPPORTED, im, "group operations are supported only on subgroups");
    else if (!has_right_types(im, words, words + 3 + has_scope))
        import_fail(im, "invalid SPIR-V: a subgroup operation's operand or result has the wrong type");
    else if (is_reduction(opcode))
        import_reduction(im, words, result);
    else
        import_exchange(im, words, words + 3 + has_scope, result);
    define_result(im, words, result);
    return true;
}
