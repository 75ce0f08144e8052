#include "sdl.h"

#include "report.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool load(Sdl *sdl, ShoalError *error)
{
#define SDL_SYMBOL(name) {"SDL_" #name, offsetof(Sdl, name)},
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {SDL_FUNCTIONS(SDL_SYMBOL)};

    void *library = dlopen("libSDL2-2.0.so.0", RTLD_NOW);
    if (!library)
        return fail_with(error, NULL, "a window needs SDL2 (on Debian, libsdl2-2.0-0): %s", dlerror());
    for (size_t i = 0; i < sizeof symbols / sizeof symbols[0]; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return fail_with(error, NULL, "this SDL2 is too old: it lacks %s", symbols[i].name);
        memcpy((char *)sdl + symbols[i].offset, (const void *)&address, sizeof address);
    }
    return true;
}

bool sdl_start(Sdl *sdl, ShoalError *error)
{
    static const char advice[] = "'shoal render' needs no display";
    if (!load(sdl, error))
        return false;
    sdl->SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    sdl->SetHint(SDL_HINT_RENDER_SCALE_QUALITY, "linear");
    sdl->SetHint(SDL_HINT_MOUSE_FOCUS_CLICKTHROUGH, "1");
    sdl->SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
    sdl->SetHint("SDL_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR", "0");
    if (sdl->Init(SDL_INIT_VIDEO) != 0)
        return fail_with(error, NULL, "cannot open a window: %s; %s", sdl->GetError(), advice);

    /* With no display, SDL falls back on a window that nobody can see or close. */
    const char *driver = sdl->GetCurrentVideoDriver();
    if ((strcmp(driver, "offscreen") == 0 || strcmp(driver, "dummy") == 0) && !getenv("SDL_VIDEODRIVER")) {
        sdl->Quit();
        return fail_with(error, NULL, "cannot open a window: there is no display; %s", advice);
    }
    /* An input method would swallow the keys. */
    sdl->StopTextInput();
    return true;
}

uint8_t sdl_browser_key(SDL_Keysym key)
{
    /* Each row is a run of keys that are consecutive in both numberings. */
    static const struct {
        SDL_Keycode first;
        uint8_t code, count;
    } runs[] = {
        {SDLK_a, 65, 26},           {SDLK_0, 48, 10},         {SDLK_F1, 112, 12},
        {SDLK_KP_1, 97, 9},         {SDLK_KP_0, 96, 1},       {SDLK_BACKSPACE, 8, 2},
        {SDLK_RETURN, 13, 1},       {SDLK_KP_ENTER, 13, 1},   {SDLK_LSHIFT, 16, 1},
        {SDLK_RSHIFT, 16, 1},       {SDLK_LCTRL, 17, 1},      {SDLK_RCTRL, 17, 1},
        {SDLK_LALT, 18, 1},         {SDLK_RALT, 18, 1},       {SDLK_CAPSLOCK, 20, 1},
        {SDLK_ESCAPE, 27, 1},       {SDLK_SPACE, 32, 1},      {SDLK_PAGEUP, 33, 1},
        {SDLK_PAGEDOWN, 34, 1},     {SDLK_END, 35, 1},        {SDLK_HOME, 36, 1},
        {SDLK_LEFT, 37, 1},         {SDLK_UP, 38, 1},         {SDLK_RIGHT, 39, 1},
        {SDLK_DOWN, 40, 1},         {SDLK_INSERT, 45, 1},     {SDLK_DELETE, 46, 1},
        {SDLK_KP_MULTIPLY, 106, 1}, {SDLK_KP_PLUS, 107, 1},   {SDLK_KP_MINUS, 109, 1},
        {SDLK_KP_PERIOD, 110, 1},   {SDLK_KP_DIVIDE, 111, 1}, {SDLK_SEMICOLON, 186, 1},
        {SDLK_EQUALS, 187, 1},      {SDLK_COMMA, 188, 4},     {SDLK_BACKQUOTE, 192, 1},
        {SDLK_LEFTBRACKET, 219, 3}, {SDLK_QUOTE, 222, 1},
    };
    for (size_t i = 0; i < sizeof runs / sizeof runs[0]; i++)
        if (key.sym >= runs[i].first && key.sym - runs[i].first < runs[i].count)
            return (uint8_t)(runs[i].code + key.sym - runs[i].first);
    /* A layout without Latin letters goes by position, as it does in a browser. */
    bool letter = key.scancode >= SDL_SCANCODE_A && key.scancode <= SDL_SCANCODE_Z;
    return letter ? (uint8_t)('A' + key.scancode - SDL_SCANCODE_A) : 0;
}
