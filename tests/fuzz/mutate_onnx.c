/* A change to one field of a model. In its bytes, a number cannot grow unless every length around it does
 * too. */
#include "mutate.h"

#include "base/arena.h"

#include <math.h>
#include <onnx.pb-c.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ProtobufCType type;
    void *value;
    size_t *count; /* of the list that it is in, or NULL */
} Field;

typedef LIST(Field) Fields;

static size_t item_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_FLOAT: return sizeof(int32_t);
    default: return sizeof(int64_t);
    }
}

static bool is_present(const ProtobufCFieldDescriptor *field, const char *base)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)(base + field->quantifier_offset) == field->id;
    return field->quantifier_offset ? *(const protobuf_c_boolean *)(base + field->quantifier_offset)
                                    : *(void *const *)(base + field->offset) != NULL;
}

static void list_fields(Arena *arena, ProtobufCMessage *message, Fields *fields)
{
    char *base = (char *)message;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        size_t *count =
            field->label == PROTOBUF_C_LABEL_REPEATED ? (size_t *)(base + field->quantifier_offset) : NULL;
        for (size_t j = 0; j < (count ? *count : is_present(field, base)); j++) {
            char *value =
                count ? *(char **)(base + field->offset) + j * item_size(field->type) : base + field->offset;
            list_push(arena, fields, (Field){field->type, value, count});
            if (field->type == PROTOBUF_C_TYPE_MESSAGE)
                list_fields(arena, *(ProtobufCMessage **)value, fields);
        }
    }
}

/* The system is little-endian, so the start of a wide integer is a narrow one. */
static void set_number(void *value, size_t size, bool is_float, unsigned *seed)
{
    static const int64_t integers[] = {255,        65536,     1 << 30,   INT32_MAX, INT32_MIN,
                                       UINT32_MAX, 1LL << 40, INT64_MAX, INT64_MIN};
    static const float floats[] = {0, -1, 0.5F, 1e-40F, 3e9F, -1e30F, INFINITY, NAN};
    int64_t integer = pick(2, seed) ? integers[pick(COUNT_OF(integers), seed)] : (int64_t)pick(32, seed) - 8;
    memcpy(value, is_float ? (const void *)&floats[pick(COUNT_OF(floats), seed)] : &integer, size);
}

static void change_field(Fields fields, unsigned *seed)
{
    Field field = fields.items[pick(fields.count, seed)], other = fields.items[pick(fields.count, seed)];
    const ProtobufCBinaryData *data = field.value;
    size_t size = item_size(field.type), width = pick(2, seed) ? sizeof(float) : sizeof(int64_t);
    if (field.count && (field.type == PROTOBUF_C_TYPE_MESSAGE || !pick(8, seed)))
        --*field.count;
    else if (field.type == PROTOBUF_C_TYPE_STRING)
        *(const char **)field.value = other.type == field.type ? *(const char **)other.value : "";
    else if (field.type == PROTOBUF_C_TYPE_BYTES && data->len >= width)
        set_number(data->data + pick(data->len / width, seed) * width, width, width == sizeof(float), seed);
    else if (field.type != PROTOBUF_C_TYPE_BYTES && field.type != PROTOBUF_C_TYPE_MESSAGE)
        set_number(field.value, size, field.type == PROTOBUF_C_TYPE_FLOAT, seed);
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

size_t mutate_onnx(uint8_t *bytes, size_t size, size_t max_size, unsigned *seed)
{
    Arena arena = {0};
    Fields fields = {0};
    Onnx__ModelProto *model =
        onnx__model_proto__unpack(&(ProtobufCAllocator){allocate, keep, &arena}, size, bytes);
    if (model && model->graph)
        list_fields(&arena, &model->base, &fields);
    if (fields.count)
        change_field(fields, seed);
    size = fields.count && onnx__model_proto__get_packed_size(model) <= max_size
               ? onnx__model_proto__pack(model, bytes)
               : 0;
    arena_free(&arena);
    return size;
}
