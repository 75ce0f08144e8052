/* GLSL's preprocessor, with includes, the directives of shader players, and a budget.
 *
 * preprocess.c reads files and obeys directives, macro.c expands what it yields, condition.c evaluates
 * #if, and players.c reads the directives that bind channels and declare uniforms. */
#ifndef SHOAL_FRONT_GLSL_PREPROCESS_H
#define SHOAL_FRONT_GLSL_PREPROCESS_H

#include "front/glsl/glsl.h"
#include "front/glsl/lexer.h"

typedef struct {
    const Token *items;
    uint32_t count;
} TokenSpan;

typedef struct Macro {
    Token name;
    TokenSpan body;
    const int *parameter_of; /* for each token of the body: the parameter that it names, or -1 */
    uint32_t parameter_count;
    bool takes_arguments;
    bool from_command_line; /* the shader's own #define does not replace it */
    bool active;            /* its expansion is being read */
} Macro;

typedef struct {
    Token name;
    const char *behaviour;
} Extension;

typedef struct {
    Token opening;
    bool live;  /* this branch is being read */
    bool taken; /* no later branch may be */
    bool seen_else;
} Conditional;

typedef struct {
    Lexer lexer;
    Token ahead;
    int64_t line_shift, source_number; /* what #line did to __LINE__ and __FILE__ */
    bool is_prelude;
} OpenFile;

typedef struct {
    /* Set by the caller. `shader` has the first files, and the version to assume. */
    Arena *arena;
    const GlslInput *input;
    GlslShader *shader;
    Names *names;
    ShoalError *error;
    uint32_t first_file; /* earlier ones are left alone, as is the prelude then */
    bool is_forgiving;   /* go on after a directive that fails, unless at a limit */

    /* The results. */
    Tokens output;
    Tokens declarations; /* what the players' directives declare */
    LIST(Extension) extensions;
    bool version_declared;

    LIST(OpenFile) open; /* the last is being read */
    LIST(Conditional) conditionals;
    LIST(const char *) included; /* canonical paths */
    size_t source_size;
    uint32_t include_count;
    bool has_keyboard;
    Token end;
    Tokens line; /* the directive in hand */

    Tokens pending;       /* to be read before the files, last first */
    Tokens expanded;      /* a stack of macro arguments and their expansions */
    LIST(uint32_t) marks; /* a stack of positions in `expanded` */
    uint32_t depth, work;
    bool in_condition;
} Preprocessor;

#define preprocess_fail_as(kind, pp, token, ...) \
    (of_kind(kind, (pp)->error), preprocess_fail(pp, token, __VA_ARGS__))
#define preprocess_fail(pp, token, ...) fail_on((pp)->error, &(pp)->shader->source, (token), __VA_ARGS__)

/* Adds a file to the shader's source map, reading it if need be. */
bool preprocess_load(Arena *arena, const GlslText *text, GlslShader *shader, ShoalError *error);

/* Preprocesses the files that are in the source map, last first, as one text. */
bool preprocess(Preprocessor *pp);

/* The next token of live text, unexpanded; TOKEN_END after the last file or a failure. */
Token preprocess_next(Preprocessor *pp);
bool preprocess_include(Preprocessor *pp, const Token *where, const char *path);

/* The tokens as they were typed. A lone string loses its quotes. */
const char *preprocess_spell(Preprocessor *pp, TokenSpan span);

bool macro_define(Preprocessor *pp, TokenSpan line, const Token *directive);
bool macro_is_defined(const Token *name);

/* The next token with macros expanded. */
Token macro_next(Preprocessor *pp);

/* Expands `span` by itself. The result lasts until the next expansion. */
TokenSpan macro_expand(Preprocessor *pp, TokenSpan span);

bool condition_evaluate(Preprocessor *pp, TokenSpan span, const Token *directive, int64_t *value);

/* Obeys `line`, which starts with the directive's name, if it is a player's. Failure is in `pp->error`. */
bool players_directive(Preprocessor *pp, TokenSpan line);

static inline TokenSpan span_after(TokenSpan span, uint32_t skipped)
{
    skipped = skipped < span.count ? skipped : span.count;
    return (TokenSpan){span.items + skipped, span.count - skipped};
}

static inline bool span_has(TokenSpan span, uint32_t index, const char *text)
{
    return index < span.count && token_is(&span.items[index], text);
}

#endif
