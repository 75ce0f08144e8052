/* shoal export --to vsm: the program, the two files that go beside it, and the statistics. */
#include "commands.h"
#include "values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_LINES = 12, SHOWN_COLUMNS = 50, FULL_HD_WIDTH = 1920, FULL_HD_HEIGHT = 1080 };

static void print_share(FILE *stream, const char *label, uint32_t count, const ShoalVsm *vsm)
{
    fprintf(stream, "  %-12s%9u %5.1f%%\n", label, count, 100. * count / vsm->steps);
}

static void print_rate(FILE *stream, const ShoalVsm *vsm, uint32_t width, uint32_t height)
{
    ShoalVsmRate rate = shoal_vsm_rate(vsm, width, height);
    fprintf(stream, "  %ux%u: %.1f by pixels, %.1f in %u whole tile%s, %.1f with the MVs' time too\n", width,
            height, rate.fps, rate.whole_tile_fps, rate.whole_tiles, rate.whole_tiles == 1 ? "" : "s",
            rate.fps_with_mv);
}

static void print_line(FILE *stream, const ShoalVsm *vsm, const ShoalVsmLine *line)
{
    fprintf(stream, "  %9u %5.1f%%  ", line->steps, 100. * line->steps / vsm->steps);
    if (!line->line) {
        fputs("(coordinates and output)\n", stream);
        return;
    }
    const char *slash = strrchr(line->file, '/'), *text = line->text + strspn(line->text, " \t");
    fprintf(stream, "%s:%-4u ", slash ? slash + 1 : line->file, line->line);
    /* The cut falls between characters, not inside one. */
    for (int i = 0; text[i] && (i < SHOWN_COLUMNS || (text[i] & 0xc0) == 0x80); i++)
        fputc(iscntrl((unsigned char)text[i]) ? ' ' : text[i], stream);
    fputc('\n', stream);
}

static void print_stats(FILE *stream, const ShoalVsm *vsm, ShoalInfo info)
{
    fprintf(stream, "%u steps for a tile of %d pixels: %.1f us on the step model\n", vsm->steps,
            SHOAL_VSM_TILE_PIXELS, shoal_vsm_rate(vsm, info.width, info.height).tile_seconds * 1e6);
    print_share(stream, "shader", vsm->shader_steps, vsm);
    print_share(stream, "literals", vsm->literal_steps, vsm);
    print_share(stream, "transfers", vsm->transfer_steps, vsm);
    fprintf(stream, "  MVs move %u bytes besides, in the time of %u steps\n\nOccupancy\n", vsm->mv_bytes,
            vsm->mv_steps);
    print_share(stream, "MAU", vsm->mau_ops, vsm);
    print_share(stream, "ALU", vsm->alu_ops, vsm);
    fputs("\nFrames per second\n", stream);
    print_rate(stream, vsm, info.width, info.height);
    if (info.width != FULL_HD_WIDTH || info.height != FULL_HD_HEIGHT)
        print_rate(stream, vsm, FULL_HD_WIDTH, FULL_HD_HEIGHT);
    fputs("\nOpcodes", stream);
    for (size_t i = 0; i < vsm->opcode_count; i++)
        fprintf(stream, "%s  %-8s%8u", i % 4 ? "" : "\n", vsm->opcodes[i].name, vsm->opcodes[i].count);
    fputs("\n\nSteps by source line\n", stream);
    for (size_t i = 0; i < vsm->line_count && i < SHOWN_LINES; i++)
        print_line(stream, vsm, &vsm->lines[i]);
    if (vsm->line_count > SHOWN_LINES)
        fprintf(stream, "  and %zu more lines, in the manifest\n", vsm->line_count - SHOWN_LINES);
}

bool export_vsm(ShoalShader *shader, uint32_t frame, const char *output, bool prints_stats, ShoalError *error)
{
    ShoalVsm *vsm = shoal_export_vsm_frame(shader, frame, error);
    bool ok = vsm && shoal_vsm_save(vsm, output, error);
    if (ok && prints_stats)
        print_stats(is_standard_output(output) ? stderr : stdout, vsm, shoal_info(shader));
    shoal_vsm_free(vsm);
    return ok;
}
