/* SDL2, loaded when a window is wanted. Linking it would make every command load some fifty libraries. */
#ifndef SHOAL_CLI_SDL_H
#define SHOAL_CLI_SDL_H

#include "shoal.h"

#define SDL_MAIN_HANDLED
#include <SDL.h>

/* clang-format off */
#define SDL_FUNCTIONS(X) \
    X(Init) X(Quit) X(GetError) X(SetHint) X(GetCurrentVideoDriver) \
    X(CreateWindow) X(DestroyWindow) X(SetWindowTitle) X(GetWindowSize) X(GetWindowFlags) \
    X(SetWindowFullscreen) X(CreateRenderer) X(DestroyRenderer) X(GetRendererOutputSize) X(CreateTexture) \
    X(DestroyTexture) X(UpdateTexture) X(QueryTexture) X(SetTextureBlendMode) X(RenderClear) \
    X(RenderCopy) X(RenderPresent) X(WaitEventTimeout) X(PollEvent) X(StopTextInput)
/* clang-format on */

typedef struct {
#define SDL_MEMBER(name) __typeof__(&SDL_##name) name; /* NOLINT(bugprone-macro-parentheses) */
    SDL_FUNCTIONS(SDL_MEMBER)
#undef SDL_MEMBER
} Sdl;

/* Loads the library and starts its video system. End with `Quit`. */
bool sdl_start(Sdl *sdl, ShoalError *error);

/* A browser's legacy code for a key, or 0. */
uint8_t sdl_browser_key(SDL_Keysym key);

#endif
