/* A host turns a bake into the files of one kind of player. */
#ifndef SHOAL_BAKE_HOSTS_HOST_H
#define SHOAL_BAKE_HOSTS_HOST_H

#include "bake/bake.h"

typedef bool Host(Bake *bake, ShoalError *error);

Host host_gl, host_unity, host_webgl, host_mpv;

/* Adds the gl host's shaders (GLSL ES 3.00) and weights as files, and returns a new manifest for them. */
json_t *host_gl_add_network(Bake *bake);

#endif
