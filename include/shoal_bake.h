/* Baking an ONNX network into fragment shaders, and running the result. shoal.h includes this file. */
#ifndef SHOAL_BAKE_H
#define SHOAL_BAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalCancel;
struct ShoalError;
struct ShoalOptions;

enum { SHOAL_MAX_RANK = 8 };

typedef enum { SHOAL_HOST_GL, SHOAL_HOST_UNITY, SHOAL_HOST_WEBGL, SHOAL_HOST_MPV } ShoalHost;
typedef enum { SHOAL_FP16, SHOAL_FP32 } ShoalPrecision;

/* How Unity hands the buffer from step to step. STAGED is GrabPass with a new camera where the buffer
 * shrinks. */
typedef enum { SHOAL_CHAIN_GRABPASS, SHOAL_CHAIN_CAMERAS, SHOAL_CHAIN_CRT, SHOAL_CHAIN_STAGED } ShoalChain;

/* LETTERBOX puts the whole picture at the top left, and CENTRE in the middle. CROP fills the input. */
typedef enum {
    SHOAL_FIT_DEFAULT,
    SHOAL_FIT_STRETCH,
    SHOAL_FIT_LETTERBOX,
    SHOAL_FIT_CENTRE,
    SHOAL_FIT_CROP
} ShoalFit;
typedef enum { SHOAL_ORDER_DEFAULT, SHOAL_ORDER_RGB, SHOAL_ORDER_BGR } ShoalChannelOrder;

/* How the first output is shown. DEPTH stretches its values from black to white. CLASSES colours each pixel
 * by its class, which is the value of one channel, or the likeliest of several. By default the shape says. */
typedef enum {
    SHOAL_RESULT_DEFAULT,
    SHOAL_RESULT_PICTURE,
    SHOAL_RESULT_DEPTH,
    SHOAL_RESULT_CLASSES
} ShoalResultKind;

/* How a picture becomes an input: (colour from 0 to 255 - mean) * scale, for each of the model's channels.
 * One channel is luma. The defaults are STRETCH, RGB and a scale of 1/255, or of 1 for an input of integers,
 * unless a detector has its own. */
typedef struct ShoalPictureOptions {
    ShoalFit fit;
    ShoalChannelOrder order;
    float mean[3], scale[3];
    bool linear; /* the model works on linear light, rather than on sRGB-encoded values */
    bool has_pad;
    float pad;             /* the grey around a letterbox, from 0 to 255 */
    float result_range[2]; /* black and white in an output picture; by default as in the input, or 0 and 1 */
    ShoalResultKind result;
    uint64_t reserved[3];
} ShoalPictureOptions;

/* YOLO is the Ultralytics family. Its head, and whether it gives key points or masks, are told from the
 * model. */
typedef enum {
    SHOAL_DETECT_NONE,
    SHOAL_DETECT_YOLOX,
    SHOAL_DETECT_YUNET,
    SHOAL_DETECT_YOLO
} ShoalDetectorKind;
enum { SHOAL_MAX_BOXES = 256 };

/* Adds passes that decode boxes and suppress those that overlap, and an output named "detections". */
typedef struct ShoalDetectOptions {
    ShoalDetectorKind kind;
    float threshold;    /* the score to exceed: 0.3 for YOLOX, 0.5 for YuNet, 0.25 for YOLO */
    float overlap;      /* the most intersection over union within a class: 0.45, 0.3 and 0.7 */
    uint32_t max_boxes; /* 16 */
    const char *labels; /* a file with a class's name on each line; YOLO's are otherwise the model's own */
    uint64_t reserved[4];
} ShoalDetectOptions;

typedef struct ShoalBakeOptions {
    ShoalHost host;
    ShoalPrecision precision;
    /* Each is "[INPUT=]1x3x256x480", "[INPUT=]WIDTHxHEIGHT" for a picture, or "SYMBOL=SIZE". */
    const char *const *shapes;
    size_t shape_count;
    uint32_t max_texture_size; /* 16384; textures stay within 2048 on a side whenever they can */
    bool one_value_per_texel;  /* for measurements: the plain layout that packing is compared with */
    ShoalPictureOptions picture;
    ShoalDetectOptions detect;
    ShoalChain chain;
    struct ShoalCancel *cancel;   /* optional; heeded between stages, until files are written */
    bool force;                   /* replace files in the folder that shoal did not write */
    const char *const *constants; /* each is "INPUT=V[,V...]", which fixes that input */
    const char *const *states;    /* each is "OUTPUT=INPUT": the input is what the output was a run before */
    /* Each is "[INPUT=]FILE", a typical input as for shoal_network_load_input. The network is tried on them,
     * and the tensors that halves would spoil are kept as floats. */
    const char *const *samples;
    uint32_t constant_count, state_count, sample_count;
    uint64_t reserved[2];
} ShoalBakeOptions;

typedef struct ShoalBakeSummary {
    uint32_t passes, shaders;
    uint32_t grabs, decoding_grabs; /* the first includes the second */
    uint32_t buffer_width, buffer_height;
    uint64_t buffer_bytes, weight_bytes;
    uint64_t multiply_adds, texel_reads;
    char notes[2048];       /* lines that the host has to add */
    double sample_error;    /* with samples: the relative L2 error against fp32 of the worst output */
    uint64_t float_tensors; /* in fp16: how many are kept as floats, by rule or for the samples' sake */
    uint64_t reserved[6];
} ShoalBakeSummary;

/* Creates the folder if need be. The files of an earlier bake give way to the new ones all at once, and other
 * files stay. It fails before it touches any if one that it read, or that shoal did not write, is in the way.
 * `options` and `summary` may be NULL. */
bool shoal_bake(const char *model, const char *folder, const ShoalBakeOptions *options,
                ShoalBakeSummary *summary, struct ShoalError *error);

/* Running a folder that was baked for OpenGL. */

typedef struct ShoalNetwork ShoalNetwork;

/* What the model declares. Values are held as floats whichever it is. */
typedef enum { SHOAL_TENSOR_FLOAT, SHOAL_TENSOR_INTEGER, SHOAL_TENSOR_BOOL } ShoalTensorType;

typedef struct ShoalTensor {
    const char *name;
    ShoalTensorType type;
    uint32_t rank;
    size_t shape[SHOAL_MAX_RANK];
    size_t count;        /* of elements */
    const float *values; /* row-major; an output's are valid until the next run */
    const char *fed_by;  /* of an input that is a state: the output that it is set to after each run */
    uint64_t reserved[1];
} ShoalTensor;

typedef struct ShoalNetworkPass {
    const char *name, *kind;
    uint32_t step;
    uint64_t multiply_adds, texel_reads;
    double seconds; /* in the last profiled run */
    uint64_t reserved[4];
} ShoalNetworkPass;

typedef struct ShoalNetworkInfo {
    const ShoalTensor *inputs, *outputs; /* a run cuts a list from NonMaxSuppression to its length */
    size_t input_count, output_count;
    const ShoalNetworkPass *passes;
    size_t pass_count;
    double grab_seconds; /* in the last profiled run */
    const char *device;
    const char *saturated; /* the first tensor of the last run that was too large for halves, or NULL */
    double frame_rate;     /* of an input that is a clip, or 0 */
    uint64_t reserved[2];
} ShoalNetworkInfo;

/* Of the options, which may be NULL, those from `device` to `on_file` apply. */
ShoalNetwork *shoal_network_open(const char *folder, const struct ShoalOptions *options,
                                 struct ShoalError *error);
void shoal_network_close(ShoalNetwork *network); /* accepts NULL */
ShoalNetworkInfo shoal_network_info(const ShoalNetwork *network);

/* Reads `name`, which may be NULL when there is one input, `rank`, `shape` and `values`, which are copied.
 * The shape must be the input's, apart from axes of size 1. */
bool shoal_network_set_input(ShoalNetwork *network, const ShoalTensor *tensor, struct ShoalError *error);
/* The same from a .npy file. Any other file is read as a picture. A clip, or an array with one more axis in
 * front, holds frames, of which this gives the first. */
bool shoal_network_load_input(ShoalNetwork *network, const char *name, const char *path,
                              struct ShoalError *error);

/* Moves the inputs whose files hold frames on to the next. `exists` is false once any of them has ended. */
bool shoal_network_next_frame(ShoalNetwork *network, bool *exists, struct ShoalError *error);

/* The first run compiles the shaders. With `profile`, each pass is waited for and timed. */
bool shoal_network_run(ShoalNetwork *network, bool profile, struct ShoalError *error);

/* Sets every state to zeros, as it is at first. */
void shoal_network_reset(ShoalNetwork *network);

/* Each run looks for tensors that saturate, and warns of the first, unless this turns that off. Looking reads
 * every tensor back, which stalls a GPU. */
void shoal_network_watch(ShoalNetwork *network, bool watches);

/* Writes the outputs of the last run as a .npz file, each under its name. After shoal_network_next_frame it
 * has those of all the frames, along one more axis in front. */
bool shoal_network_save(ShoalNetwork *network, const char *path, struct ShoalError *error);

/* Pictures. A network that was baked to take one resizes and normalises it in its shaders. */

typedef struct ShoalPicture {
    const void *pixels; /* packed RGBA, the top row first */
    uint32_t width, height;
    bool floats;       /* four floats a pixel, with white at 1, rather than four bytes */
    const char *input; /* the name of the one that it is for; NULL for the first */
    uint64_t reserved[1];
} ShoalPicture;

/* A picture takes the place of an input, and a file that of the first. The pixels are copied. */
bool shoal_network_set_picture(ShoalNetwork *network, const ShoalPicture *picture, struct ShoalError *error);
bool shoal_network_load_picture(ShoalNetwork *network, const char *path, struct ShoalError *error);

enum { SHOAL_MAX_KEY_POINTS = 5 };

/* Positions are in the picture's pixels, from its top left corner. */
typedef struct ShoalDetection {
    float box[4]; /* left, top, right, bottom */
    float score;
    uint32_t class_index;
    const char *label; /* NULL when none were baked in */
    uint32_t point_count;
    float points[SHOAL_MAX_KEY_POINTS][2]; /* the first few */
    size_t key_point_count;                /* all of them: see shoal_network_key_points */
    bool has_mask;
    uint64_t reserved[2];
} ShoalDetection;

/* Of the last run, best first. Returns false past the last one, or when the network is no detector. */
bool shoal_network_detection(const ShoalNetwork *network, size_t index, ShoalDetection *detection);

/* Fills in x, y and a score for each of a detection's `key_point_count`. The score is 1 where the model gives
 * none. Returns false as shoal_network_detection does. */
bool shoal_network_key_points(const ShoalNetwork *network, size_t index, float *points);

/* A byte for each of the picture's pixels, the top row first: 1 on the object, and 0 elsewhere. */
typedef struct ShoalMask {
    const uint8_t *pixels; /* they last until the next such call */
    uint32_t width, height;
    uint64_t reserved[2];
} ShoalMask;

/* Of a detection that `has_mask`. */
bool shoal_network_mask(ShoalNetwork *network, size_t index, ShoalMask *mask, struct ShoalError *error);

/* A detector's picture with the boxes drawn on it, or another network's first output as a picture. One call
 * gives it in floats, which are valid until the next such call; the other writes it to a file. */
bool shoal_network_picture(ShoalNetwork *network, ShoalPicture *picture, struct ShoalError *error);
bool shoal_network_save_picture(ShoalNetwork *network, const char *path, struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
