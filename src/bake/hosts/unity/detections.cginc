// Reads the Result texture. It has one row for each detection, best first, and then rows of zeros.
// Positions are fractions of the picture from its top left corner, so Unity's uv is (x, 1 - y).
#ifndef SHOAL_DETECTIONS
#define SHOAL_DETECTIONS

#define MAX_DETECTIONS {{max_boxes}}
#define KEY_POINTS {{key_points}}

struct Detection {
    float4 box;  // left, top, right, bottom
    float score; // 0 when there is none
    int label;
};

Detection read_detection(Texture2D<float4> boxes, int index)
{
    float4 facts = boxes.Load(int3(1, index, 0));
    Detection detection;
    detection.box = boxes.Load(int3(0, index, 0));
    detection.score = facts.x;
    detection.label = int(facts.y);
    return detection;
}

// Of a face: its right eye, left eye, nose, and right and left corners of the mouth.
float2 read_key_point(Texture2D<float4> boxes, int index, int number)
{
    float4 pair = boxes.Load(int3(2 + (number >> 1), index, 0));
    return (number & 1) == 0 ? pair.xy : pair.zw;
}

// The index of the box with the largest area, or -1.
int largest_detection(Texture2D<float4> boxes)
{
    int largest = -1;
    float largest_area = 0.0;
    [loop] for (int index = 0; index < MAX_DETECTIONS; index++) {
        float4 box = read_detection(boxes, index).box;
        float area = (box.z - box.x) * (box.w - box.y);
        if (area > largest_area) {
            largest = index;
            largest_area = area;
        }
    }
    return largest;
}

#endif
