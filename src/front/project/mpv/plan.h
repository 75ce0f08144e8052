/* What the parts of the reader of mpv's user shaders share. video.c follows a frame through mpv's renderer,
 * hooks.c runs the hooks at each point on the way, and code.c turns one drawing into a render pass. */
#ifndef SHOAL_FRONT_PROJECT_MPV_PLAN_H
#define SHOAL_FRONT_PROJECT_MPV_PLAN_H

#include "front/project/mpv/blocks.h"
#include "front/project/project.h"
#include "media/frame.h"

/* A texture, with its top row at v = 0 as in mpv. */
typedef struct {
    const char *name;
    Source *source;
    uint32_t size[2], components;
    float multiplier; /* of what is read from it */
    float shift[2];   /* in texels, by which NAME_pos is moved */
} Image;

/* Where the video lies in an image: what was at x in the video is at x * scale + offset. */
typedef struct {
    float scale[2], offset[2];
} Placement;

typedef LIST(Image) Images;

typedef struct Plan {
    Project *project;
    Arena *arena; /* the project's */
    ShoalError *error;
    const Dialect *dialect;
    HookFile file;

    Source video;       /* the pattern for the sources of its parts */
    FrameFormat format; /* its frames' */
    uint32_t window[2];
    Placement placement;  /* of the image that the others are aligned with: luma, and later the picture */
    Images saved;         /* a later one hides an earlier one of its name */
    bool *has_run;        /* for each hook */
    const char *why_idle; /* the first reason that a hook was passed over */
    uint32_t enlarged[2]; /* the picture's size before it is scaled to the window */
    const char *warning;
} Plan;

/* One render pass. */
typedef struct {
    const char *name;
    const Hook *hook; /* for one of shoal's own, only its body counts */
    uint32_t size[2], components;
    Images bound;
    bool is_shown; /* it draws the window, whose bottom row comes first, rather than an image */
} Drawing;

/* code.c: adds the render pass, and returns what it draws. */
Image plan_draw(Plan *plan, const Drawing *drawing);

/* hooks.c */

/* Whether any hook hooks this name, or binds it. */
bool plan_hooks(const Plan *plan, const char *name);
bool plan_needs(const Plan *plan, const char *name);

/* Saves the image under the point's name, runs the point's hooks, and returns what they leave. `placement`
 * follows their changes, and is NULL at a point where they may neither resize nor move the image. */
Image plan_run_hooks(Plan *plan, const char *point, Image image, Placement *placement);

/* Gives each hook that has not run a render pass that nothing reads, so that it can be checked. */
void plan_idle_hooks(Plan *plan);

/* The image that was saved last under a name, or NULL. */
const Image *plan_saved(const Plan *plan, const char *name);

/* video.c */

/* Adds every render pass from the video to the window. */
void plan_video(Plan *plan);

/* Where a chroma sample lies, in pixels from the middle of those that share it. */
void plan_chroma_siting(const FrameFormat *format, float siting[2]);

#endif
