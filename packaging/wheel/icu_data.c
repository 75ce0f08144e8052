/* Takes the place of ICU's 30 MB of tables. shoal decodes only Unicode's own encodings, which need none. */
#include <unicode/udata.h>

typedef struct {
    _Alignas(16) uint16_t header_size;
    uint8_t magic[2];
    UDataInfo info;
    char padding[8];
    uint32_t count, unused[7];
} EmptyTable;

const EmptyTable U_ICUDATA_ENTRY_POINT = {
    .header_size = offsetof(EmptyTable, count),
    .magic = {0xda, 0x27},
    .info = {.size = sizeof(UDataInfo),
             .isBigEndian = U_IS_BIG_ENDIAN,
             .charsetFamily = U_CHARSET_FAMILY,
             .sizeofUChar = sizeof(UChar),
             .dataFormat = {'T', 'o', 'C', 'P'},
             .formatVersion = {1}},
};
