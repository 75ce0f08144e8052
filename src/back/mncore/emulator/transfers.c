/* Data movement between the levels of the hierarchy. A float reduction adds in order, which may round
 * differently from the machine's tree. */
#include "back/mncore/emulator/board.h"

#include <string.h>

/* Between the PEs and their L1BM */

/* Where a PE's long word lies, from the transfer's address. `longs` is 2 for a transfer of 128 bits. */
static uint32_t l1bm_offset(const VsmExpression *expression, uint32_t longs, uint32_t cycle, uint32_t pe,
                            uint32_t half)
{
    if (expression->opcode == VSM_l1bmd)
        return cycle * PES + pe;
    if (expression->opcode == VSM_l1bmp)
        return half * VSM_CYCLES + cycle;
    return (cycle * longs + half) * VSM_PES_PER_MAB + pe % VSM_PES_PER_MAB;
}

static uint32_t rotated(const VsmExpression *expression, uint32_t pe)
{
    return expression->opcode == VSM_l1bmd ? (pe + VSM_PES_PER_MAB * expression->argument) % PES : pe;
}

static uint32_t longs_per_pe(const VsmExpression *expression, const VsmOperand *l1bm)
{
    return l1bm->width == 4 && expression->opcode != VSM_l1bmd ? 2 : 1;
}

static void send_down(const L1b *l1b, const VsmExpression *expression, const VsmOperand *from, Bus *result)
{
    uint32_t longs = longs_per_pe(expression, from);
    memset(result, 0, sizeof *result);
    for (uint32_t i = 0; i < VSM_CYCLES * PES; i++)
        for (uint32_t half = 0; half < longs; half++) {
            uint32_t offset = l1bm_offset(expression, longs, i / PES, i % PES, half);
            uint64_t value = from->place == AT_L1BM ? l1b->l1bm[(from->address + offset) % VSM_L1BM_LONGS]
                                                    : l1b->turnaround[offset];
            bus_set(result, i / PES, rotated(expression, i % PES), 64, half, value);
        }
}

static void send_up(L1b *l1b, const VsmExpression *expression, BusView from, const VsmOperand *to)
{
    uint32_t longs = longs_per_pe(expression, to);
    for (uint32_t i = 0; i < VSM_CYCLES * PES; i++) {
        uint32_t cycle = i / PES, pe = i % PES, mab = pe / VSM_PES_PER_MAB;
        for (uint32_t half = 0;
             half < longs && (expression->opcode != VSM_l1bmm || mab == expression->argument); half++) {
            uint64_t value = bus_get(from, cycle, pe, 64, half);
            uint64_t *kept = &l1b->turnaround[l1bm_offset(expression, longs, cycle, pe, half)];
            *kept = expression->opcode == VSM_l1bmr && mab ? alu_reduce(expression, *kept, value) : value;
            uint32_t offset = l1bm_offset(expression, longs, cycle, rotated(expression, pe), half);
            if (to->place == AT_L1BM)
                l1b->l1bm[(to->address + offset) % VSM_L1BM_LONGS] = *kept;
        }
    }
}

void transfer_l1bm(L1b *l1b, const Operation *operation, bool goes_down)
{
    if (goes_down)
        send_down(l1b, operation->expression, &operation->operands[0], operation->result);
    else
        send_up(l1b, operation->expression, operation->inputs[0], &operation->operands[1]);
}

/* Between the L1BMs and their L2BM */

void transfer_l2bm(Board *board, uint32_t l1b_count, const VsmProgram *program,
                   const VsmExpression *expression)
{
    const VsmOperand *operands = vsm_inputs(program, expression);
    bool goes_down = vsm_goes_down(program, expression);
    uint32_t longs = vsm_longs_per_cycle(expression);
    for (uint32_t l1b = 0; l1b < l1b_count; l1b++) {
        uint32_t local = l1b % VSM_L1BS_PER_L2B;
        bool combines = expression->opcode == VSM_l2bmr && expression->argument & ((1U << local) - 1);
        for (uint32_t i = 0; expression->argument >> local & 1 && i < VSM_CYCLES * longs; i++) {
            uint32_t offset = expression->opcode == VSM_l2bmd
                                  ? (i / longs * VSM_L1BS_PER_L2B + local) * longs + i % longs
                                  : i;
            uint64_t *below = board_long(board, AT_L1BM, l1b, operands[goes_down].address + i);
            uint64_t *above =
                board_long(board, AT_L2BM, l1b / VSM_L1BS_PER_L2B, operands[!goes_down].address + offset);
            if (goes_down)
                *below = *above;
            else
                *above = combines ? alu_reduce(expression, *above, *below) : *below;
        }
    }
}

/* MVs */

enum { MV_BLOCK = 16 };

static bool move(Board *board, const VsmOperand ends[2], const uint32_t owners[2], const uint32_t offsets[2],
                 const VsmExpression *reduction)
{
    const uint64_t *from = board_long(board, ends[0].place, owners[0], ends[0].address + offsets[0]);
    uint64_t *to = board_long(board, ends[1].place, owners[1], ends[1].address + offsets[1]);
    if (from && to)
        *to = reduction ? alu_reduce(reduction, *to, *from) : *from;
    return from && to;
}

static bool names_one_memory(const VsmOperand *end)
{
    return end->place != AT_L2BM || end->l2b != VSM_ALL;
}

/* With no group named, each group moves its own data. */
static bool move_directly(Board *board, const VsmOperand ends[2], uint32_t count)
{
    for (uint32_t each = 0; each < (ends[0].group == VSM_ALL ? VSM_GROUPS : 1); each++) {
        uint32_t owners[2];
        for (uint32_t end = 0; end < 2; end++) {
            uint32_t group = ends[end].group == VSM_ALL ? each : (uint32_t)ends[end].group;
            owners[end] = ends[end].place == AT_L2BM ? 2 * group + ends[end].l2b : group;
        }
        for (uint32_t i = 0; i < count; i++)
            if (!move(board, ends, owners, (uint32_t[]){i, i}, NULL))
                return false;
    }
    return true;
}

/* Between one PDM or DRAM and every L2BM, which is end number `many`. */
static bool move_with_all(Board *board, const VsmOperand ends[2], uint32_t many, const VsmExpression *mv)
{
    for (uint32_t l2b = 0; l2b < VSM_L2BS; l2b++)
        for (uint32_t i = 0; i < mv->argument; i++) {
            uint32_t owners[2], offsets[2];
            owners[many] = l2b;
            owners[!many] = (uint32_t)ends[!many].group;
            offsets[many] = i;
            offsets[!many] =
                mv->opcode == VSM_mvd ? (i / MV_BLOCK * VSM_L2BS + l2b) * MV_BLOCK + i % MV_BLOCK : i;
            if (!move(board, ends, owners, offsets, mv->opcode == VSM_mvr && l2b ? mv : NULL))
                return false;
        }
    return true;
}

bool transfer_mv(Board *board, const VsmProgram *program, const VsmExpression *mv, uint32_t line,
                 ShoalError *error)
{
    const VsmOperand *ends = vsm_inputs(program, mv);
    uint32_t many = ends[1].place == AT_L2BM;
    bool is_direct = mv->opcode == VSM_mvp && names_one_memory(&ends[0]) && names_one_memory(&ends[1]) &&
                     (ends[0].group == VSM_ALL) == (ends[1].group == VSM_ALL);
    bool is_with_all = (mv->opcode == VSM_mvd || mv->opcode == (many ? VSM_mvb : VSM_mvr)) &&
                       !names_one_memory(&ends[many]) && ends[many].group == VSM_ALL &&
                       ends[!many].place != AT_L2BM && ends[!many].group != VSM_ALL;
    if (!is_direct && !is_with_all)
        return fail_in(of_kind(UNSUPPORTED, error), &program->file, line, 0,
                       "the emulator does not support this form of MV");
    return (is_direct ? move_directly(board, ends, mv->argument) : move_with_all(board, ends, many, mv)) ||
           fail_memory(error);
}
