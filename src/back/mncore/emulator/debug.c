/* `d set` and `d get`. The lines have the form that PFN's emulator prints. */
#include "back/mncore/emulator/board.h"

#include "base/text.h"

#include <inttypes.h>

enum { LEVELS = 5 };
static const uint32_t level_sizes[LEVELS] = {VSM_GROUPS, 2, VSM_L1BS_PER_L2B, VSM_MABS_PER_L1B,
                                             VSM_PES_PER_MAB};

typedef struct {
    Board *board;
    const VsmDebug *debug;
    const BoardRun *run;
    uint32_t position[LEVELS];
    Text line;
} Visit;

/* How many levels of the hierarchy it takes to name one such memory. */
static uint32_t depth_of(VsmPlace place)
{
    return place >= AT_PDM ? 1 : place == AT_L2BM ? 2 : place == AT_L1BM ? 3 : LEVELS;
}

/* In words. */
static uint32_t element_size(const VsmOperand *operand)
{
    return operand->width == 1 && operand->place >= AT_T ? 2 : operand->width;
}

static uint32_t element_address(const VsmOperand *operand, uint32_t element)
{
    uint32_t address =
        operand->place <= AT_LM1 ? operand->words[0] + element * operand->width : operand->address + element;
    return address % vsm_memory_size(operand->place);
}

static uint32_t *pe_word(const Visit *visit, uint32_t owner, uint32_t address, uint32_t word)
{
    L1b *l1b = visit->board->l1bs[owner / PES];
    VsmPlace place = visit->debug->operand.place;
    if (place == AT_T)
        return &l1b->t[word / 2][lane_of(address, word % 2, owner % PES)];
    address -= visit->debug->operand.width > 1 ? address % 2 : 0;
    return &pe_memory(l1b, place)[(address + word) % vsm_memory_size(place) * PES + owner % PES];
}

/* Reads an element into `longs`, after writing the payload there if there is one. */
static bool exchange(const Visit *visit, uint32_t owner, uint32_t element, uint64_t longs[2])
{
    const VsmDebug *debug = visit->debug;
    uint32_t size = element_size(&debug->operand), address = element_address(&debug->operand, element);
    const uint64_t *payload = debug->payload ? debug->payload + (size_t)element * ((size + 1) / 2) : NULL;
    for (uint32_t word = 0; word < size && debug->operand.place <= AT_T; word++) {
        uint32_t *at = pe_word(visit, owner, address, word), shift = word % 2 ? 0 : 32;
        *at = payload ? (uint32_t)(payload[word / 2] >> shift) : *at;
        longs[word / 2] |= (uint64_t)*at << shift;
    }
    for (uint32_t i = 0; i < size / 2 && debug->operand.place >= AT_L1BM; i++) {
        uint64_t *at = board_long(visit->board, debug->operand.place, owner, address + VSM_CYCLES * i);
        if (!at)
            return false;
        longs[i] = *at = payload ? payload[i] : *at;
    }
    return true;
}

static void start_line(Visit *visit, uint32_t address)
{
    static const char *const names[] = {
        [AT_GRF0] = "GREG0", [AT_GRF1] = "GREG1", [AT_LM0] = "LM0",   [AT_LM1] = "LM1", [AT_T] = "TREG",
        [AT_MASKS] = "OMR",  [AT_L1BM] = "L1BM",  [AT_L2BM] = "L2BM", [AT_PDM] = "PDM", [AT_DRAM] = "DRAM"};
    visit->line.length = 0;
    text_print(&visit->line, "DEBUG-%s(", names[visit->debug->operand.place]);
    for (uint32_t level = 0; level < depth_of(visit->debug->operand.place); level++)
        text_print(&visit->line, "%c%u", "ncbmp"[level], visit -> position[level]);
    text_print(&visit->line, ",%u):", address);
}

static void finish_line(Visit *visit)
{
    text_print(&visit->line, " #%s", visit->debug->text);
    if (visit->run->print)
        visit->run->print(visit->run->user, visit->line.data);
}

static void print_long(Text *line, uint64_t value, uint32_t bits, char format)
{
    if (!format && bits == 64) {
        text_print(line, "(f:%g, i:{{0x%X,0x%X},{0x%X,0x%X}}, v:0x%" PRIX64 ")", number_decode(64, value),
                   (unsigned)(value >> 48), (unsigned)(value >> 32 & 0xffff),
                   (unsigned)(value >> 16 & 0xffff), (unsigned)(value & 0xffff), value);
        return;
    }
    uint32_t width = number_width(format) < bits ? number_width(format) : bits;
    for (uint32_t at = 0; at < bits; at += width)
        text_print(line, "%s%g", at ? ", " : "(", number_decode(width, value << at >> (64 - width)));
    for (uint32_t at = 0; at < bits; at += width)
        text_print(line, "%s0x%0*" PRIx64, at ? ", " : ") (", (int)width / 4, value << at >> (64 - width));
    text_print(line, ")");
}

static void print_element(Visit *visit, uint32_t element, const uint64_t longs[2])
{
    uint32_t size = element_size(&visit->debug->operand);
    start_line(visit, element_address(&visit->debug->operand, element));
    text_print(&visit->line, "%s", size == 4 ? "{" : "");
    print_long(&visit->line, longs[0], size == 1 ? 32 : 64, visit->debug->format);
    if (size == 4) {
        text_print(&visit->line, ", ");
        print_long(&visit->line, longs[1], 64, visit->debug->format);
        text_print(&visit->line, "}");
    }
    finish_line(visit);
}

static void print_masks(Visit *visit, uint32_t owner)
{
    for (uint32_t cycle = 0; cycle < VSM_CYCLES; cycle++)
        for (uint32_t element = 0; element < visit->debug->count; element++) {
            uint32_t entry = element_address(&visit->debug->operand, element), lanes[LANES], flags = 0;
            pe_read_mask(visit->board->l1bs[owner / PES], entry, lanes);
            for (uint32_t i = 0; i < 4; i++)
                flags = 2 * flags + (bus_get((BusView){{lanes}}, cycle, owner % PES, 16, i) != 0);
            start_line(visit, entry);
            text_print(&visit->line, "Mask{%u}", flags);
            finish_line(visit);
        }
}

static bool visit_memory(Visit *visit, uint32_t owner)
{
    if (visit->debug->operand.place == AT_MASKS) {
        print_masks(visit, owner);
        return true;
    }
    for (uint32_t element = 0; element < visit->debug->count; element++) {
        uint64_t longs[2] = {0};
        if (!exchange(visit, owner, element, longs))
            return false;
        if (!visit->debug->payload)
            print_element(visit, element, longs);
    }
    return true;
}

static bool visit_level(Visit *visit, uint32_t level, uint32_t owner)
{
    if (level == depth_of(visit->debug->operand.place))
        return visit_memory(visit, owner);
    for (uint32_t i = 0; i < level_sizes[level]; i++) {
        bool is_named = visit->debug->position[level] == VSM_ALL || visit->debug->position[level] == (int)i;
        if (visit->run->cancel && atomic_load(visit->run->cancel))
            break;
        visit->position[level] = i;
        if (is_named && !visit_level(visit, level + 1, owner * level_sizes[level] + i))
            return false;
    }
    return true;
}

bool debug_run(Board *board, const VsmDebug *debug, const BoardRun *run)
{
    Arena arena = {0};
    Visit visit = {board, debug, run, .line = {.arena = &arena}};
    bool ok = visit_level(&visit, 0, 0);
    arena_free(&arena);
    return ok;
}
