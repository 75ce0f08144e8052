#include "media/glyphs.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* A point is two hexadecimal digits. Points are joined in turn, a space lifts the pen, and ~ marks the
 * control point of a quadratic curve. */
static const char *const strokes[127] = {
    ['!'] = "3c36 3333",
    ['"'] = "2c29 4c49",
    ['#'] = "132c 435c 0969 0666",
    ['$'] = "6a~5b3b~0b09~0837~6765~6333~1304 3d31",
    ['%'] = "036c 0b~0c1c~2c2a~2919~090b 45~4656~6664~6353~4345",
    ['&'] = "6329~0c3c~6b28~0705~0323~5367",
    ['\''] = "3c39",
    ['('] = "5d~2b27~2351",
    [')'] = "1d~4b47~4311",
    ['*'] = "3b35 0a66 066a",
    ['+'] = "3a34 0767",
    [','] = "343321",
    ['-'] = "1757",
    ['.'] = "3333",
    ['/'] = "026d",
    ['0'] = "0609~0c3c~6c6966~6333~0306 2649",
    ['1'] = "1a3c33 1353",
    ['2'] = "0a~1c3c~6c69~680363",
    ['3'] = "0b~1c3c~6c6a~6828~6865~6333~1304",
    ['4'] = "535c0565",
    ['5'] = "6c1c0838~6865~6333~1304",
    ['6'] = "5c~0c0706~0333~6366~6939~1907",
    ['7'] = "0c6c23",
    ['8'] = "38~080a~0c3c~6c6a~6838~0805~0333~6365~6838",
    ['9'] = "13~636869~6c3c~0c09~0636~5668",
    [':'] = "3838 3333",
    [';'] = "3838 343321",
    ['<'] = "6a0764",
    ['='] = "0969 0565",
    ['>'] = "0a6704",
    ['?'] = "0a~1c3c~6c6a~6938~3736 3333",
    ['@'] = "52~020609~0c3c~6c6965 69~2927~2565",
    ['A'] = "033c63 1656",
    ['B'] = "030c3c~6c6a~683808 38~6865~633303",
    ['C'] = "6b~5c3c~0c0906~0333~5364",
    ['D'] = "030c2c~6c6867~632303",
    ['E'] = "6c0c0363 0858",
    ['F'] = "6c0c03 0858",
    ['G'] = "6b~5c3c~0c0906~0333~53646737",
    ['H'] = "030c 636c 0868",
    ['I'] = "1c5c 3c33 1353",
    ['J'] = "2c6c66~6333~0305",
    ['K'] = "030c 6c06 2863",
    ['L'] = "0c0363",
    ['M'] = "030c376c63",
    ['N'] = "030c636c",
    ['O'] = "0609~0c3c~6c6966~6333~0306",
    ['P'] = "030c3c~6c6a~673707",
    ['Q'] = "0609~0c3c~6c6966~6333~0306 3561",
    ['R'] = "030c3c~6c6a~673707 3763",
    ['S'] = "6b~5c3c~0c0a~0838~6765~6333~1304",
    ['T'] = "0c6c 3c33",
    ['U'] = "0c06~0333~63666c",
    ['V'] = "0c336c",
    ['W'] = "0c1339536c",
    ['X'] = "036c 0c63",
    ['Y'] = "0c376c 3733",
    ['Z'] = "0c6c0363",
    ['['] = "5d2d2151",
    ['\\'] = "0d62",
    [']'] = "1d4d4111",
    ['^'] = "093c69",
    ['_'] = "0161",
    ['`'] = "2d4b",
    ['a'] = "1939~696763 6636~0604~0323~5365",
    ['b'] = "0c03 0939~6966~633303",
    ['c'] = "68~5939~0906~0333~5364",
    ['d'] = "6c63 6939~0906~033363",
    ['e'] = "0666~6939~0906~033353",
    ['f'] = "6c4c~2c2a23 0959",
    ['g'] = "6963~603010 6939~0906~043464",
    ['h'] = "0c03 0939~696663",
    ['i'] = "193933 1363 3c3c",
    ['j'] = "194942~402010 4c4c",
    ['k'] = "0c03 5905 2663",
    ['l'] = "1c3c35~335363",
    ['m'] = "030949~696763 3933",
    ['n'] = "030939~696663",
    ['o'] = "06~0939~6966~6333~0306",
    ['p'] = "0900 0939~6966~633303",
    ['q'] = "6960 6939~0906~033363",
    ['r'] = "1913 16~2949~5968",
    ['s'] = "5929~0908~0636~6664~634303",
    ['t'] = "2c25~234363 0959",
    ['u'] = "0906~03336369",
    ['v'] = "093369",
    ['w'] = "0913375369",
    ['x'] = "0369 0963",
    ['y'] = "0933 6921~2000",
    ['z'] = "09690363",
    ['{'] = "5d~3d3b~3717~3733~3151",
    ['|'] = "3d31",
    ['}'] = "1d~3d3b~3757~3733~3111",
    ['~'] = "07~1937~5567",
};

/* Codes 192 to 255, each as a letter and an accent. */
static const char accented[] = "A`A'A^A~A:Ao? C,E`E'E^E:I`I'I^I:D N~O`O'O^O~O:x O/U`U'U^U:Y'P B "
                               "a`a'a^a~a:ao? c,e`e'e^e:i`i'i^i:d n~o`o'o^o~o:? o/u`u'u^u:y'p y:";

static const char missing[] = "141a5a5414";

static const char *accent_strokes(char accent)
{
    switch (accent) {
    case '`': return "2d4b";
    case '\'': return "2b4d";
    case '^': return "1b3d5b";
    case '~': return "1b~2d3c~4b5d";
    case ':': return "1c1c 5c5c";
    case 'o': return "3b2c3d4c3b";
    case ',': return "334120";
    case '/': return "026b";
    default: return "";
    }
}

static GlyphPoint read_point(const char **text, float lift)
{
    static const char digits[] = "0123456789abcdef";
    GlyphPoint point = {(float)(strchr(digits, (*text)[0]) - digits),
                        (float)(strchr(digits, (*text)[1]) - digits) + lift};
    *text += 2;
    return point;
}

static void draw_to(Glyph *glyph, GlyphPoint *pen, GlyphPoint to)
{
    GlyphPoint step = {to.x - pen->x, to.y - pen->y};
    float square = step.x * step.x + step.y * step.y;
    if (glyph->count < GLYPH_MAX_SEGMENTS) {
        glyph->segments[glyph->count].from = *pen;
        glyph->segments[glyph->count].step = step;
        glyph->segments[glyph->count++].inverse_square = square > 0 ? 1 / square : 0;
    }
    *pen = to;
}

static void curve_to(Glyph *glyph, GlyphPoint *pen, GlyphPoint control, GlyphPoint to)
{
    enum { PIECES = 4 };
    GlyphPoint from = *pen;
    for (int i = 1; i <= PIECES; i++) {
        float t = (float)i / PIECES, a = (1 - t) * (1 - t), b = 2 * t * (1 - t), c = t * t;
        draw_to(glyph, pen,
                (GlyphPoint){a * from.x + b * control.x + c * to.x, a * from.y + b * control.y + c * to.y});
    }
}

static void add_strokes(Glyph *glyph, const char *text, float lift)
{
    for (; *text; text += *text == ' ') {
        GlyphPoint pen = read_point(&text, lift);
        while (*text && *text != ' ') {
            bool curved = *text == '~';
            text += curved;
            GlyphPoint point = read_point(&text, lift);
            if (curved)
                curve_to(glyph, &pen, point, read_point(&text, lift));
            else
                draw_to(glyph, &pen, point);
        }
    }
}

void glyph_outline(uint32_t code, Glyph *glyph)
{
    glyph->count = 0;
    if (code <= ' ' || code == 0xa0)
        return;
    const char *pair = code >= 192 && code < 256 ? &accented[2 * (code - 192)] : "? ";
    if (code < 127 || pair[0] == '?') {
        add_strokes(glyph, code < 127 ? strokes[code] : missing, 0);
        return;
    }
    add_strokes(glyph, pair[0] == 'i' ? "193933 1363" : strokes[(int)pair[0]], 0);
    add_strokes(glyph, accent_strokes(pair[1]), code < 224 && !strchr(",/", pair[1]) ? 2 : 0);
}

GlyphPoint glyph_offset(const Glyph *glyph, GlyphPoint point)
{
    GlyphPoint best = {100, 0};
    float least = best.x * best.x;
    for (uint32_t i = 0; i < glyph->count; i++) {
        GlyphPoint step = glyph->segments[i].step;
        GlyphPoint offset = {point.x - glyph->segments[i].from.x, point.y - glyph->segments[i].from.y};
        float along = (offset.x * step.x + offset.y * step.y) * glyph->segments[i].inverse_square;
        along = along < 0 ? 0 : along > 1 ? 1 : along;
        offset = (GlyphPoint){offset.x - along * step.x, offset.y - along * step.y};
        if (offset.x * offset.x + offset.y * offset.y < least) {
            least = offset.x * offset.x + offset.y * offset.y;
            best = offset;
        }
    }
    return best;
}

float glyph_coverage(const Glyph *glyph, GlyphPoint point, float radius, float unit)
{
    GlyphPoint away = glyph_offset(glyph, point);
    return fminf(fmaxf(0.5f + unit * (radius - hypotf(away.x, away.y)), 0), 1);
}
