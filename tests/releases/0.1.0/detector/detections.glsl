// Reads the box texture. It has one row for each detection, best first, and then rows of zeros.
// Positions are fractions of the picture, from its top left corner.

#define MAX_DETECTIONS 16
#define KEY_POINTS 0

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
vec2 read_key_point(highp sampler2D boxes, int index, int number)
{
    vec4 pair = texelFetch(boxes, ivec2(2 + number / 2, index), 0);
    return number % 2 == 0 ? pair.xy : pair.zw;
}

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
