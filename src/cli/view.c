/* shoal view: the window, its keys and its title. The shader itself runs in player.c. */
#include "commands.h"
#include "player.h"
#include "sdl.h"
#include "stop.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    ShaderSettings shader;
    double scale;
    bool paused;
} ViewSettings;

typedef struct {
    Sdl sdl;
    const char *name;
    Player *player;
    SDL_Window *window;
    SDL_Renderer *renderer;
    SDL_Texture *picture, *caption;
    uint64_t picture_serial, error_serial;
    int width, height; /* in pixels, which on a dense display are smaller than the mouse's units */
    bool button_down, exposed, resized, closing;
    double titled_at;
} Window;

/* Replaces a texture's pixels, and the texture itself when the size differs. A height of 0 removes it. */
static void upload(Window *window, SDL_Texture **texture, const uint8_t *pixels, int width, int height)
{
    const Sdl *sdl = &window->sdl;
    int old_width = 0, old_height = 0;
    if (*texture)
        sdl->QueryTexture(*texture, NULL, NULL, &old_width, &old_height);
    if (*texture && (width != old_width || height != old_height)) {
        sdl->DestroyTexture(*texture);
        *texture = NULL;
    }
    if (!*texture && height)
        *texture = sdl->CreateTexture(window->renderer, SDL_PIXELFORMAT_RGBA32, SDL_TEXTUREACCESS_STREAMING,
                                      width, height);
    if (*texture)
        sdl->UpdateTexture(*texture, NULL, pixels, 4 * width);
    window->exposed = true;
}

/* White on a dark red that lets the picture show through. */
static void upload_caption(Window *window, const char *text)
{
    int window_height;
    window->sdl.GetWindowSize(window->window, NULL, &window_height);
    size_t count = (size_t)window->width * (size_t)window->height;
    uint8_t *pixels = text[0] ? malloc(4 * count) : NULL;
    for (size_t i = 0; pixels && i < count; i++)
        memcpy(pixels + 4 * i, (const uint8_t[]){80, 8, 16, 224}, 4);
    uint32_t rows = pixels ? shoal_draw_text(pixels, (uint32_t)window->width, (uint32_t)window->height, text,
                                             (uint32_t)(20 * window->height / window_height))
                           : 0;
    upload(window, &window->caption, pixels, window->width, (int)rows);
    if (window->caption)
        window->sdl.SetTextureBlendMode(window->caption, SDL_BLENDMODE_BLEND);
    free(pixels);
}

static void format_title(const Window *window, const PlayerView *view, char *title, size_t size)
{
    char pace[32] = "paused";
    if (!view->paused)
        snprintf(pace, sizeof pace, "%.0f fps", view->fps);
    const char *state = view->compiling ? ", compiling" : view->error[0] ? ", error" : "";
    if (view->pixels)
        snprintf(title, size, "%s - %.2f s, frame %u, %ux%u, %s%s - shoal", window->name, view->time,
                 view->frame, view->width, view->height, pace, state);
    else
        snprintf(title, size, "%s%s - shoal", window->name, state);
}

static void present(Window *window)
{
    const Sdl *sdl = &window->sdl;
    sdl->RenderClear(window->renderer);
    if (window->picture)
        sdl->RenderCopy(window->renderer, window->picture, NULL, NULL);
    if (window->caption) {
        SDL_Rect place = {0};
        sdl->QueryTexture(window->caption, NULL, NULL, &place.w, &place.h);
        sdl->RenderCopy(window->renderer, window->caption, NULL, &place);
    }
    sdl->RenderPresent(window->renderer);
}

static void refresh(Window *window)
{
    if (window->resized) {
        window->sdl.GetRendererOutputSize(window->renderer, &window->width, &window->height);
        player_resize(window->player, (uint32_t)window->width, (uint32_t)window->height);
    }
    char title[512];
    const PlayerView *view = player_lock(window->player);
    if (view->picture_serial != window->picture_serial)
        upload(window, &window->picture, view->pixels, (int)view->width, (int)view->height);
    if (view->error_serial != window->error_serial || window->resized)
        upload_caption(window, view->error);
    window->picture_serial = view->picture_serial;
    window->error_serial = view->error_serial;
    window->closing |= view->ended;
    format_title(window, view, title, sizeof title);
    player_unlock(window->player);

    if (window->exposed)
        present(window);
    window->exposed = window->resized = false;
    if (seconds_now() - window->titled_at > 0.1) {
        window->sdl.SetWindowTitle(window->window, title);
        window->titled_at = seconds_now();
    }
}

/* Returns whether the key was a control. */
static bool obey_key(Window *window, const SDL_KeyboardEvent *event)
{
    bool shader_has_keys = player_lock(window->player)->has_keyboard;
    player_unlock(window->player);
    SDL_Keycode key = event->keysym.sym;
    if (shader_has_keys && !(event->keysym.mod & KMOD_CTRL) && key != SDLK_ESCAPE && key != SDLK_F11)
        return false;
    if (event->repeat && key != SDLK_RIGHT && key != SDLK_PERIOD)
        return true;

    bool full = window->sdl.GetWindowFlags(window->window) & SDL_WINDOW_FULLSCREEN;
    switch (key) {
    case SDLK_SPACE:
    case SDLK_p: player_command(window->player, PLAYER_TOGGLE_PAUSE); return true;
    case SDLK_RIGHT:
    case SDLK_PERIOD: player_command(window->player, PLAYER_STEP); return true;
    case SDLK_HOME:
    case SDLK_BACKSPACE: player_command(window->player, PLAYER_REWIND); return true;
    case SDLK_r: player_command(window->player, PLAYER_RELOAD); return true;
    case SDLK_F11:
        window->sdl.SetWindowFullscreen(window->window, full ? 0 : SDL_WINDOW_FULLSCREEN_DESKTOP);
        return true;
    case SDLK_ESCAPE:
    case SDLK_q: window->closing = true; return true;
    default: return false;
    }
}

static void move_mouse(Window *window, int x, int y)
{
    int width, height;
    window->sdl.GetWindowSize(window->window, &width, &height);
    player_mouse(window->player, (x + 0.5) / width, 1 - (y + 0.5) / height, window->button_down);
}

static void handle(Window *window, const SDL_Event *event)
{
    switch (event->type) {
    case SDL_QUIT: window->closing = true; break;
    case SDL_WINDOWEVENT:
        window->exposed = true;
        window->resized |= event->window.event == SDL_WINDOWEVENT_SIZE_CHANGED;
        break;
    case SDL_MOUSEMOTION: move_mouse(window, event->motion.x, event->motion.y); break;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP:
        if (event->button.button != SDL_BUTTON_LEFT)
            break;
        window->button_down = event->type == SDL_MOUSEBUTTONDOWN;
        move_mouse(window, event->button.x, event->button.y);
        break;
    case SDL_KEYDOWN:
    case SDL_KEYUP: {
        bool down = event->type == SDL_KEYDOWN;
        if (!(down && obey_key(window, &event->key)) && !event->key.repeat &&
            sdl_browser_key(event->key.keysym))
            player_key(window->player, sdl_browser_key(event->key.keysym), down);
        break;
    }
    default: break;
    }
}

/* SDL's own wait is not used, because waking it from another thread races with closing the window on X11. */
static void show(Window *window)
{
    while (!window->closing && !stop_requested()) {
        for (SDL_Event event; window->sdl.PollEvent(&event);)
            handle(window, &event);
        refresh(window);
        player_wait(window->player, 0.01);
    }
}

static bool open_window(Window *window, const ShoalOptions *options, ShoalError *error)
{
    const Sdl *sdl = &window->sdl;
    window->window =
        sdl->CreateWindow("shoal", SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED, (int)options->width,
                          (int)options->height, SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    window->renderer = window->window ? sdl->CreateRenderer(window->window, -1, 0) : NULL;
    window->resized = true;
    return window->renderer || fail_with(error, NULL, "cannot open a window: %s", sdl->GetError());
}

static void close_window(Window *window)
{
    if (window->renderer)
        window->sdl.DestroyRenderer(window->renderer);
    if (window->window)
        window->sdl.DestroyWindow(window->window);
    window->sdl.Quit();
}

static int run(void *untyped, Operands operands)
{
    const ViewSettings *settings = untyped;
    const char *path = operands.items[0], *slash = strrchr(path, '/');
    Window window = {.name = slash ? slash + 1 : path};
    PlayerSetup setup = {.path = path,
                         .settings = &settings->shader,
                         .options = shader_options(&settings->shader),
                         .paused = settings->paused || settings->shader.frame.count,
                         .scale = settings->scale};
    if (shader_frames(&view_command, &settings->shader, &setup.frames) != STATUS_OK)
        return STATUS_USAGE;
    setup.frames.count = settings->shader.frames.count;
    setup.options.real_date = !setup.options.date.month;

    /* Errors in a shader can be mended with the window open, but a mistyped name cannot. */
    ShoalError error = {0};
    if (access(path, R_OK) != 0)
        fail_with(&error, path, "cannot open: %s", strerror(errno));
    if (error.failed || !sdl_start(&window.sdl, &error))
        return report_error(&error);
    if (open_window(&window, &setup.options, &error))
        window.player = player_start(&setup, &error);
    if (!window.player) {
        close_window(&window);
        return report_error(&error);
    }

    show(&window);
    int status = player_lock(window.player)->error[0] ? STATUS_FAILED : STATUS_OK;
    player_unlock(window.player);
    if (stop_requested())
        stop_now();
    if (!player_stop(window.player))
        _exit(status);
    close_window(&window);
    return status;
}

static const char *parse_scale(const char *text, void *field)
{
    return !parse_positive(text, field) && *(double *)field <= 1 ? NULL : "a fraction above 0 and up to 1";
}

static const Option view_options[] = {
    {"--scale", NULL, "F", parse_scale, offsetof(ViewSettings, scale),
     "always draw at this fraction of the window's size; otherwise a slow shader is drawn smaller"},
    {"--paused", NULL, NULL, NULL, offsetof(ViewSettings, paused), "start paused"},
    {0},
};

const Command view_command = {
    .name = "view",
    .usage = "SHADER",
    .summary = "Play a shader in a window, reloading it on save",
    .details = "\n"
               "  Space or P      pause                  R           reload\n"
               "  Right or .      step one frame         F11         full screen\n"
               "  Home            back to the start      Esc or Q    close\n\n"
               "A shader that reads the keyboard gets these keys itself; hold Ctrl to use them.\n\n"
               "Examples:\n"
               "  shoal view ocean.glsl\n"
               "  shoal view fluid.json --size 800x450 --scale 1\n",
    .operand = "a shader",
    .bit = FOR_VIEW,
    .groups = {{"Window", view_options, 0}, SHADER_OPTION_GROUPS(offsetof(ViewSettings, shader))},
    .settings_size = sizeof(ViewSettings),
    .run = run,
};
