/* An mpv user shader as a project.
 *
 * Which hooks run, and at what sizes, depends on the video, the window and the parameters. So the render
 * passes are a plan for one choice of those, and the runtime has it made again when they change. */
#ifndef SHOAL_FRONT_PROJECT_MPV_MPV_H
#define SHOAL_FRONT_PROJECT_MPV_MPV_H

#include "front/project/project.h"

/* Sets Project.hooks, which the rest need. The video is the footage's first, or channel 0, or a stand-in. */
bool mpv_read(Project *project, const Dialect *dialect, const char *text, ShoalError *error);

/* Fails if the name is a parameter's, and the values do not suit it. */
bool mpv_check_setting(const Project *project, const char *name, const double *values, size_t count,
                       ShoalError *error);

/* `parameters` has a value for each of the project's. */
bool mpv_plan_suits(const Project *project, const uint32_t window[2], const double *parameters);

/* Replaces every render pass and source. */
bool mpv_plan_again(Project *project, const uint32_t window[2], const double *parameters, ShoalError *error);

/* Fails if the project has a COMPUTE hook, which exports and analysis cannot take. It need not be mpv's. */
bool mpv_check_fragments_only(const Project *project, ShoalError *error);

/* What the user should know of a frame that is made by this plan, or NULL. */
const char *mpv_plan_warning(const Project *project);

#endif
