// Reads the box texture. It has one row for each detection, best first, and then rows of zeros.
// Positions are fractions of the picture, from its top left corner.

#define MAX_DETECTIONS 16
#define KEY_POINTS 0
#define KEY_POINT_SCORES 0
#define MASK_WIDTH 0
#define MASK_HEIGHT 0

struct Detection {
    vec4 box;    // left, top, right, bottom
    float score; // 0 when there is none
    int label;
};

Detection read_detection(highp sampler2D boxes, int index)
{
    vec4 facts = texelFetch(boxes, ivec2(1, index), 0);
    return Detection(texelFetch(boxes, ivec2(0, index), 0), facts.x, int(facts.y));
}

// Of a face: its right eye, left eye, nose, and right and left corners of the mouth.
// A body's are in COCO's order.
vec2 read_key_point(highp sampler2D boxes, int index, int number)
{
    vec4 pair = texelFetch(boxes, ivec2(2 + number / 2, index), 0);
    return number % 2 == 0 ? pair.xy : pair.zw;
}

// How sure the model is that the point can be seen, from 0 to 1.
float read_key_point_score(highp sampler2D boxes, int index, int number)
{
#if KEY_POINT_SCORES
    return texelFetch(boxes, ivec2(2 + (KEY_POINTS + 1) / 2 + number / 4, index), 0)[number % 4];
#else
    return 1.0;
#endif
}

#if MASK_WIDTH > 0
float read_mask_logit(highp sampler2D masks, int first_row, int index, vec2 at)
{
    ivec2 pixel = clamp(ivec2(at), ivec2(0), ivec2(MASK_WIDTH, MASK_HEIGHT) - 1);
    int value = (index * MASK_HEIGHT + pixel.y) * MASK_WIDTH + pixel.x, width = textureSize(masks, 0).x;
    return texelFetch(masks, ivec2(value / 4 % width, first_row + value / 4 / width), 0)[value % 4];
}

// Whether a position is on a detection's object. `masks` has the output of that name, four floats to a texel, from
// `first_row` on: it may be the network's buffer.
bool read_mask(highp sampler2D boxes, highp sampler2D masks, int first_row, int index, vec2 position)
{
    vec4 box = texelFetch(boxes, ivec2(0, index), 0), edges = texelFetch(boxes, ivec2(2 - 1, index), 0);
    if (any(lessThan(position, box.xy)) || any(greaterThanEqual(position, box.zw)))
        return false;
    vec2 at = (position - edges.xy) / (edges.zw - edges.xy) * vec2(MASK_WIDTH, MASK_HEIGHT) - 0.5;
    vec2 low = floor(at), part = at - low;
    float top = mix(read_mask_logit(masks, first_row, index, low),
                    read_mask_logit(masks, first_row, index, low + vec2(1.0, 0.0)), part.x);
    float bottom = mix(read_mask_logit(masks, first_row, index, low + vec2(0.0, 1.0)),
                       read_mask_logit(masks, first_row, index, low + 1.0), part.x);
    return mix(top, bottom, part.y) > 0.0;
}
#endif

// The index of the box with the largest area, or -1.
int largest_detection(highp sampler2D boxes)
{
    int largest = -1;
    float largest_area = 0.0;
    for (int index = 0; index < MAX_DETECTIONS; index++) {
        vec4 box = read_detection(boxes, index).box;
        float area = (box.z - box.x) * (box.w - box.y);
        if (area > largest_area) {
            largest = index;
            largest_area = area;
        }
    }
    return largest;
}
