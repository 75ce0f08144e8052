/* The table of spellings, and the words that any version of GLSL gives a meaning. */
#include "front/glsl/names.h"

#include <string.h>

typedef struct {
    Word word;
    const char *spellings;
} WordGroup;

/* clang-format off */
#define TYPES(version, kind_of_base, count) {.kind = WORD_TYPE, .since = (version), .base = (kind_of_base), .scalars = (count)}
#define FUNCTIONS(version, how) {.kind = WORD_FUNCTION, .since = (version), .folding = (how)}
#define OLDEST(arguments, how) {.kind = WORD_FUNCTION, .arity = (arguments), .folding = (how)}
#define BINARY(level) {.kind = WORD_BINARY, .precedence = (level)}
/* clang-format on */

static const WordGroup word_groups[] = {
    {{.kind = WORD_KEYWORD}, "break continue discard do else false for if return struct true while"},
    {{.kind = WORD_KEYWORD, .since = 130}, "case default precision switch"},
    {{.kind = WORD_QUALIFIER}, "const in inout out uniform"},
    {{.kind = WORD_QUALIFIER, .since = 110}, "attribute varying"},
    {{.kind = WORD_QUALIFIER, .since = 130},
     "centroid flat highp invariant layout lowp mediump noperspective smooth"},
    {{.kind = WORD_QUALIFIER, .since = 400}, "patch precise sample"},
    {{.kind = WORD_QUALIFIER, .since = 430}, "buffer coherent readonly restrict shared volatile writeonly"},
    {{.kind = WORD_RESERVED, .since = 110},
     "active asm cast class common enum extern external filter fixed fvec2 fvec3 fvec4 goto half hvec2 hvec3 "
     "hvec4 inline input interface long namespace noinline output packed partition public resource "
     "row_major sampler3DRect short sizeof static subroutine superp template this typedef union unsigned "
     "using demote devicecoherent nonprivate nonuniformEXT queuefamilycoherent subgroupcoherent "
     "workgroupcoherent"},

    /* glslang gives its own temporaries these names, and the importer knows them by that. */
    {{.kind = WORD_RESERVED, .since = 110}, "indexable param"},

    {TYPES(0, BASE_VOID, 0), "void"},
    {TYPES(0, BASE_FLOAT, 1), "float"},
    {TYPES(0, BASE_FLOAT, 2), "vec2"},
    {TYPES(0, BASE_FLOAT, 3), "vec3"},
    {TYPES(0, BASE_FLOAT, 4), "vec4 mat2"},
    {TYPES(0, BASE_FLOAT, 9), "mat3"},
    {TYPES(0, BASE_FLOAT, 16), "mat4"},
    {TYPES(120, BASE_FLOAT, 4), "mat2x2"},
    {TYPES(120, BASE_FLOAT, 6), "mat2x3 mat3x2"},
    {TYPES(120, BASE_FLOAT, 8), "mat2x4 mat4x2"},
    {TYPES(120, BASE_FLOAT, 9), "mat3x3"},
    {TYPES(120, BASE_FLOAT, 12), "mat3x4 mat4x3"},
    {TYPES(120, BASE_FLOAT, 16), "mat4x4"},
    {TYPES(0, BASE_INT, 1), "int"},
    {TYPES(0, BASE_INT, 2), "ivec2"},
    {TYPES(0, BASE_INT, 3), "ivec3"},
    {TYPES(0, BASE_INT, 4), "ivec4"},
    {TYPES(130, BASE_INT, 1), "uint"},
    {TYPES(130, BASE_INT, 2), "uvec2"},
    {TYPES(130, BASE_INT, 3), "uvec3"},
    {TYPES(130, BASE_INT, 4), "uvec4"},
    {TYPES(0, BASE_BOOL, 1), "bool"},
    {TYPES(0, BASE_BOOL, 2), "bvec2"},
    {TYPES(0, BASE_BOOL, 3), "bvec3"},
    {TYPES(0, BASE_BOOL, 4), "bvec4"},
    {TYPES(0, BASE_OTHER, 1), "sampler2D samplerCube"},
    {TYPES(130, BASE_OTHER, 1),
     "sampler1D sampler3D sampler1DShadow sampler2DShadow samplerCubeShadow sampler1DArray sampler2DArray "
     "sampler1DArrayShadow sampler2DArrayShadow sampler2DRect sampler2DRectShadow samplerBuffer sampler2DMS "
     "sampler2DMSArray isampler1D isampler2D isampler3D isamplerCube isampler1DArray isampler2DArray "
     "isampler2DRect isamplerBuffer isampler2DMS isampler2DMSArray usampler1D usampler2D usampler3D "
     "usamplerCube usampler1DArray usampler2DArray usampler2DRect usamplerBuffer usampler2DMS "
     "usampler2DMSArray"},
    {TYPES(400, BASE_OTHER, 1),
     "double dvec2 dvec3 dvec4 dmat2 dmat3 dmat4 dmat2x2 dmat2x3 dmat2x4 dmat3x2 dmat3x3 dmat3x4 dmat4x2 "
     "dmat4x3 dmat4x4 samplerCubeArray samplerCubeArrayShadow isamplerCubeArray usamplerCubeArray"},
    {TYPES(420, BASE_OTHER, 1),
     "atomic_uint image1D image2D image3D imageCube image2DRect image1DArray image2DArray imageCubeArray "
     "imageBuffer image2DMS image2DMSArray iimage1D iimage2D iimage3D iimageCube iimage2DArray iimageBuffer "
     "uimage1D uimage2D uimage3D uimageCube uimage2DArray uimageBuffer"},

    {OLDEST(1, FOLD_DIFFERENT), "cos fract sin tan"},
    {OLDEST(2, FOLD_DIFFERENT), "mod pow"},
    {OLDEST(3, FOLD_DIFFERENT), "smoothstep"},
    {OLDEST(0, FOLD_CLOSELY), "atan"},
    {OLDEST(1, FOLD_CLOSELY),
     "abs acos all any asin ceil degrees exp exp2 floor inversesqrt length log log2 normalize not radians "
     "sign sqrt"},
    {OLDEST(2, FOLD_CLOSELY),
     "cross distance dot equal greaterThan greaterThanEqual lessThan lessThanEqual max min notEqual reflect "
     "step"},
    {OLDEST(3, FOLD_CLOSELY), "clamp faceforward mix refract"},
    {OLDEST(1, FOLD_NEVER), "dFdx dFdy fwidth"},
    {OLDEST(2, FOLD_NEVER), "matrixCompMult"},
    {FUNCTIONS(120, FOLD_CLOSELY), "outerProduct"},
    {FUNCTIONS(120, FOLD_NEVER), "transpose"},
    {FUNCTIONS(130, FOLD_DIFFERENT), "isinf isnan round"},
    {FUNCTIONS(130, FOLD_CLOSELY), "roundEven trunc"},
    {FUNCTIONS(130, FOLD_NEVER),
     "acosh asinh atanh cosh modf sinh tanh texelFetch texelFetchOffset texture textureGrad "
     "textureGradOffset textureLod textureLodOffset textureOffset textureProj textureProjGrad "
     "textureProjGradOffset textureProjLod textureProjLodOffset textureProjOffset textureSize"},
    {FUNCTIONS(140, FOLD_NEVER), "inverse"},
    {FUNCTIONS(150, FOLD_NEVER), "determinant"},
    /* The packing functions of ES 3.00 are an extension's here, and always enabled. */
    {FUNCTIONS(330, FOLD_NEVER),
     "floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat packHalf2x16 packSnorm2x16 "
     "packUnorm2x16 unpackHalf2x16 unpackSnorm2x16 unpackUnorm2x16"},
    {FUNCTIONS(400, FOLD_NEVER),
     "bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB fma frexp imulExtended "
     "ldexp packDouble2x32 packSnorm4x8 "
     "packUnorm4x8 textureGather textureGatherOffset textureGatherOffsets textureQueryLod uaddCarry "
     "umulExtended unpackDouble2x32 unpackSnorm4x8 unpackUnorm4x8 usubBorrow"},
    {FUNCTIONS(430, FOLD_NEVER),
     "atomicAdd atomicAnd atomicCompSwap atomicCounter atomicExchange atomicMax atomicMin atomicOr "
     "atomicXor barrier imageLoad imageSize imageStore memoryBarrier textureQueryLevels"},
    {FUNCTIONS(450, FOLD_NEVER),
     "dFdxCoarse dFdxFine dFdyCoarse dFdyFine fwidthCoarse fwidthFine imageSamples textureSamples"},
    /* No dialect has these in working order, yet compilers know the names, and authors like them. */
    {FUNCTIONS(VERSION_NEVER, FOLD_NEVER),
     "ftransform max3 mid3 min3 noise1 noise2 noise3 noise4 shadow1D shadow2D"},

    {{.kind = WORD_ASSIGN}, "= += -= *= /= %= <<= >>= &= ^= |="},
    {BINARY(1), "||"},
    {BINARY(2), "^^"},
    {BINARY(3), "&&"},
    {BINARY(4), "|"},
    {BINARY(5), "^"},
    {BINARY(6), "&"},
    {BINARY(7), "== !="},
    {BINARY(8), "< > <= >="},
    {BINARY(9), "<< >>"},
    {BINARY(10), "+ -"},
    {BINARY(11), "* / %"},
};

static Name **bucket_of(const Names *names, const char *text, size_t length)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return &names->buckets[hash & (names->bucket_count - 1)];
}

static void insert(Names *names, Name *name)
{
    Name **bucket = bucket_of(names, name->text, name->length);
    name->next = *bucket;
    *bucket = name;
}

static void resize(Names *names, size_t bucket_count)
{
    Names old = *names;
    names->buckets = arena_array(names->arena, Name *, bucket_count);
    names->bucket_count = bucket_count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (Name *name = old.buckets[i], *next; name; name = next) {
            next = name->next;
            insert(names, name);
        }
    }
}

Name *names_intern(Names *names, const char *text, size_t length)
{
    for (Name *name = *bucket_of(names, text, length); name; name = name->next)
        if (name->length == length && memcmp(name->text, text, length) == 0)
            return name;
    if (++names->count > names->bucket_count)
        resize(names, 4 * names->bucket_count);
    Name *name = arena_new(names->arena, Name);
    *name = (Name){.text = arena_string(names->arena, text, length), .length = length};
    insert(names, name);
    return name;
}

Name *names_get(Names *names, const char *text)
{
    return names_intern(names, text, strlen(text));
}

void names_init(Names *names, Arena *arena)
{
    *names = (Names){.arena = arena};
    resize(names, 2048);
    for (size_t i = 0; i < COUNT_OF(word_groups); i++) {
        for (const char *at = word_groups[i].spellings; *at; at += strspn(at, " ")) {
            size_t length = strcspn(at, " ");
            names_intern(names, at, length)->word = word_groups[i].word;
            at += length;
        }
    }
}
