/* The clock, the mouse and the keys, and what they amount to in one frame. */
#ifndef SHOAL_RUNTIME_CONTROLS_H
#define SHOAL_RUNTIME_CONTROLS_H

#include "shoal.h"

enum { KEY_COUNT = 256 };
typedef enum { KEYS_DOWN, KEYS_PRESSED, KEYS_TOGGLED, KEY_ROWS } KeyRow;

/* A press is recorded by the frame that first sees it, so a frame is the same whether or not the ones
 * before it were run. */
typedef struct {
    double pointer[2], press[2], drag[2];
    bool has_pointer, is_down;
    uint64_t press_frame;
    struct {
        bool is_down, is_toggled, was_pressed;
        uint64_t press_frame;
    } keys[KEY_COUNT];
} Controls;

typedef struct {
    uint32_t frame;
    double time, delta;
    double date[4];    /* year, month from 0, day, seconds */
    double mouse[4];   /* as Shadertoy has it */
    double pointer[2]; /* follows the mouse with no button down */
    bool has_pointer;
    bool keys[KEY_ROWS][KEY_COUNT];
} Moment;

void controls_set_mouse(Controls *controls, double x, double y, bool down, uint64_t next_frame);
void controls_set_key(Controls *controls, uint8_t key, bool down, uint64_t next_frame);

Moment controls_moment(const Controls *controls, const ShoalOptions *options, uint32_t frame, double time,
                       double delta);

#endif
