/* An mpv user shader as it is written: a series of blocks, each some `//!` lines and then a body.
 *
 *     //!HOOK LUMA            a hook: GLSL that draws one texture from those that it binds
 *     //!TEXTURE weights      a texture, whose body is its texels in hexadecimal
 *     //!PARAM strength       a parameter, whose body is its default
 *
 * Nothing here depends on a video. video.c and hooks.c work out what the blocks do to one. */
#ifndef SHOAL_FRONT_PROJECT_MPV_BLOCKS_H
#define SHOAL_FRONT_PROJECT_MPV_BLOCKS_H

#include "base/text.h"
#include "media/picture.h"

enum { HOOK_MAX_NAMES = 16, HOOK_MAX_TERMS = 32 }; /* as in mpv */

typedef enum { TERM_NUMBER, TERM_OPERATOR, TERM_WIDTH, TERM_HEIGHT, TERM_PARAMETER } TermKind;

typedef struct {
    TermKind kind;
    const char *text; /* the operator, or the name of the texture or the parameter */
    float number;
} Term;

/* In reverse Polish, as in `OUTPUT.w MAIN.w / 1.2 >`. It is well formed, or has no terms when it was left
 * out. */
typedef struct {
    LIST(Term) terms;
    uint32_t line;
} Expression;

typedef struct {
    const char *name;
    uint32_t line;
} Mention;

typedef LIST(Mention) Mentions;

typedef struct {
    uint32_t line, body_line;
    const char *body;
    Mentions points, binds;
    const char *saved_as; /* NULL to replace the hooked texture */
    Expression size[2], when;
    float offset[2];               /* by which it moves the picture, in its own pixels */
    bool aligns;                   /* it undoes the offset that the hooked texture has so far */
    uint32_t components;           /* 0 for those of the hooked texture */
    uint32_t block[2], threads[2]; /* of a COMPUTE hook's work group: the pixels it covers, and its size */
} Hook;

typedef struct {
    const char *name;
    uint32_t line;
    Picture picture; /* of floats, in the arena */
    uint32_t dimensions;
    TextureFilter filter;
    TextureWrap wrap;
} HookTexture;

typedef enum { PARAMETER_UNIFORM, PARAMETER_CONSTANT, PARAMETER_MACRO } ParameterForm;

typedef struct {
    const char *name;
    const char *type; /* "float", "int" or "uint" */
    ParameterForm form;
    uint32_t line;
    double initial, lowest, highest;
    double value;               /* for the plan in hand */
    bool is_in_expression;      /* of some hook */
    LIST(const char *) choices; /* of an ENUM: the names of 0, 1 and so on */
} HookParameter;

typedef struct {
    SourceFile source;
    LIST(Hook) hooks;
    LIST(HookTexture) textures;
    LIST(HookParameter) parameters;
} HookFile;

/* `source` is set, and the rest is zero. */
bool hook_file_parse(Arena *arena, HookFile *file, ShoalError *error);

/* Files are chained by joining them, so a name may be given twice. A hook then has the nearest above its
 * line, or else the first. These return NULL when there is none. */
const HookTexture *hook_file_texture(const HookFile *file, const char *name, uint32_t line);
HookParameter *hook_file_parameter(const HookFile *file, const char *name, uint32_t line);

/* The number that an ENUM gives this name, or -1. */
int hook_file_choice(const HookFile *file, const char *name);

/* Why a parameter cannot have this value, or NULL. */
const char *hook_parameter_objection(Arena *arena, const HookParameter *parameter, double value);

/* expression.c */

/* Returns what is wrong with the words, or NULL. */
const char *expression_parse(Arena *arena, const char *const *words, uint32_t count, Expression *expression);

/* Gives a term that names something its value, or returns false. */
typedef bool TermLookup(void *context, const Term *term, float *value);

/* NaN when a name is not found or a step is not finite. */
float expression_evaluate(const Expression *expression, TermLookup *look_up, void *context);

/* texture.c: fills in the texels of a texture that has its size. Returns what is wrong, or NULL. */
const char *hook_texture_decode(Arena *arena, HookTexture *texture, const char *format, const char *body);

#endif
