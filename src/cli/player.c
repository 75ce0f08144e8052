#include "player.h"

#include "pace.h"
#include "watch.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_INPUTS = 256, LEISURE_ROWS = 64, MOUSE_BUTTON = 0 /* no key has this code */ };

typedef struct {
    uint8_t key;
    bool down;
    double x, y;
} Input;

/* What the window has asked for. */
typedef struct {
    bool quit, reload, rewind, redraw;
    uint32_t steps, width, height;
} Requests;

struct Player {
    PlayerSetup setup;
    pthread_t thread;

    /* The player thread's own. */
    ShoalShader *shader;
    bool halted; /* the shader failed or was interrupted, and waits to be replaced */
    bool fresh;  /* it has not drawn yet, or has been rewound */
    bool coarse; /* the picture on show is smaller than the window */
    Pace pace;
    double clock, last_frame_at, frame_interval;
    uint32_t frame, frames_played;
    Input mouse;
    bool has_mouse;
    uint8_t *canvas;

    /* Shared, under the lock. */
    pthread_mutex_t lock;
    pthread_cond_t wake, news; /* for the player, and for the window */
    bool has_news;
    Requests requests;
    Input inputs[MAX_INPUTS];
    size_t input_count;
    PlayerView view;
    Watch watch;
    double polled_at;
    ShoalCancel *playing, *compiling; /* each governs one shader; the player thread owns them */
    double drawing_since;             /* 0 between frames */
    bool left_compiler;               /* a cancelled compilation may still be winding down */
};

const PlayerView *player_lock(Player *player)
{
    pthread_mutex_lock(&player->lock);
    return &player->view;
}

void player_unlock(Player *player)
{
    pthread_mutex_unlock(&player->lock);
}

static struct timespec deadline_in(double seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long long nanoseconds = now.tv_nsec + llround(1e9 * seconds);
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

/* The player's thread */

static void unlock_with_news(Player *player)
{
    player->has_news = true;
    pthread_cond_signal(&player->news);
    player_unlock(player);
}

/* NULL clears the error. */
static void show_error(Player *player, const ShoalError *error)
{
    char text[SHOAL_ERROR_TEXT_SIZE] = "";
    if (error)
        report_words(*error, text);
    player_lock(player);
    bool changed = strcmp(text, player->view.error) != 0;
    memcpy(player->view.error, text, sizeof text);
    player->view.error_serial += changed;
    unlock_with_news(player);
    if (changed)
        fputs(text, stderr);
}

static void on_file(void *user, const char *path)
{
    Player *player = user;
    player_lock(player);
    watch_add(&player->watch, path);
    player_unlock(player);
}

/* Call with the lock held. */
static void update_watch(Player *player, const ShoalError *error)
{
    watch_add(&player->watch, player->setup.path);
    if (!error->failed) {
        watch_prune(&player->watch);
        return;
    }
    /* The cure may be a file that does not exist yet. */
    const char *culprit = error->file[0] ? error->file : player->setup.path;
    watch_add_folder_of(&player->watch, culprit);
    for (size_t i = 0; i < player->setup.options.include_dir_count; i++)
        watch_add(&player->watch, player->setup.options.include_dirs[i]);
}

/* The old shader plays on unless the new one compiles. */
static void load(Player *player)
{
    ShoalError error = {0};
    ShoalOptions options = player->setup.options;
    options.cancel = shoal_cancel_create(&error);
    options.on_file = on_file;
    options.user = player;
    player_lock(player);
    bool wanted = options.cancel && !player->requests.quit;
    player->compiling = options.cancel;
    player->view.compiling = true;
    watch_renew(&player->watch);
    unlock_with_news(player);

    ShoalShader *shader =
        wanted ? shader_open(player->setup.path, player->setup.settings, &options, &error) : NULL;

    player_lock(player);
    bool cancelled = options.cancel && shoal_cancel_state(options.cancel) != SHOAL_RUNNING;
    ShoalCancel *unused = shader ? player->playing : options.cancel;
    player->playing = shader ? options.cancel : player->playing;
    player->compiling = NULL;
    player->view.compiling = false;
    player->left_compiler |= cancelled;
    update_watch(player, &error);
    player_unlock(player);

    if (shader) {
        if (player->shader || player->view.error[0])
            fprintf(stderr, "%s: reloaded\n", player->setup.path);
        shoal_close(player->shader);
        player->shader = shader;
        player->halted = false;
        player->fresh = true;
        player->pace = pace_start(options.fps);
    }
    if (unused)
        shoal_cancel_destroy(unused);
    if (!cancelled)
        show_error(player, error.failed ? &error : NULL);
}

/* The mouse keeps its place when the picture changes size. */
static void place_mouse(Player *player)
{
    ShoalInfo info = shoal_info(player->shader);
    Input mouse = player->mouse;
    if (player->has_mouse)
        shoal_set_mouse(player->shader, floor(mouse.x * info.width), floor(mouse.y * info.height),
                        mouse.down);
}

/* A press and its release go to different frames, or the shader would never see the press. Call with the lock
 * held. */
static void feed_inputs(Player *player)
{
    bool pressed[256] = {false};
    size_t count = 0;
    for (; count < player->input_count; count++) {
        Input input = player->inputs[count];
        bool is_press = input.down && (input.key != MOUSE_BUTTON || !player->mouse.down);
        if (pressed[input.key])
            break;
        pressed[input.key] = is_press;
        if (input.key != MOUSE_BUTTON) {
            shoal_set_key(player->shader, input.key, input.down);
            continue;
        }
        player->mouse = input;
        player->has_mouse = true;
        place_mouse(player);
    }
    player->input_count -= count;
    memmove(player->inputs, player->inputs + count, player->input_count * sizeof(Input));
}

static bool set_size(Player *player, const Requests *requests, double scale, ShoalError *error)
{
    ShoalInfo info = shoal_info(player->shader);
    uint32_t width = (uint32_t)fmax(round(scale * requests->width), 1),
             height = (uint32_t)fmax(round(scale * requests->height), 1);
    if ((width != info.width || height != info.height) && !shoal_resize(player->shader, width, height, error))
        return false;
    place_mouse(player);
    uint8_t *canvas = realloc(player->canvas, (size_t)width * height * 4);
    player->canvas = canvas ? canvas : player->canvas;
    return canvas || fail_with(error, NULL, "not enough memory for the picture");
}

static bool draw(Player *player, ShoalError *error)
{
    return shoal_draw(player->shader, &(ShoalRows){.pixels = player->canvas}, error);
}

static void publish(Player *player)
{
    ShoalInfo info = shoal_info(player->shader);
    player_lock(player);
    PlayerView *view = &player->view;
    uint8_t *previous = view->pixels;
    view->pixels = player->canvas;
    player->canvas = previous;
    view->width = info.width;
    view->height = info.height;
    view->frame = info.frame;
    view->time = info.time;
    view->fps = view->fps > 0 ? 1 / (0.9 / view->fps + 0.1 * fmin(player->frame_interval, 1))
                              : player->setup.options.fps;
    view->has_keyboard = info.has_keyboard;
    view->picture_serial++;
    unlock_with_news(player);
}

static bool is_adaptive(const Player *player)
{
    return player->setup.scale == 0;
}

/* Finds the scale on throwaway frames, since resizing a buffer later would spoil what it holds. */
static bool calibrate(Player *player, const Requests *requests, ShoalError *error)
{
    for (int attempt = 0; attempt < 4 && is_adaptive(player); attempt++) {
        if (!set_size(player, requests, pace_scale(&player->pace), error))
            return false;
        double started = seconds_now();
        if (!shoal_step(player->shader, player->clock, error) || !draw(player, error))
            return false;
        if (!pace_update(&player->pace, seconds_now() - started, PACE_HASTY) && attempt > 0)
            break;
    }
    return true;
}

/* After a reload, a shader without feedback goes on where the last one was. Any other starts over. */
static bool begin(Player *player, ShoalError *error)
{
    ShoalShader *shader = player->shader;
    if (player->frame > 0 && !shoal_info(shader).has_feedback)
        return shoal_seek(shader, player->frame - 1, error) && shoal_step(shader, player->clock, error);
    /* Going by way of frame 0 clears what the trial frames left in the buffers. */
    uint32_t first = player->setup.frames.first;
    if (!shoal_seek(shader, 0, error) || (first && !shoal_seek(shader, first, error)))
        return false;
    player->clock = shoal_info(shader).time;
    return true;
}

static bool is_wanted_elsewhere(Player *player)
{
    const Requests *requests = &player->requests;
    bool wanted = !player_lock(player)->paused || requests->quit || requests->reload || requests->rewind ||
                  requests->redraw || requests->steps;
    player_unlock(player);
    return wanted;
}

/* A full-size picture may take seconds, so it is drawn in bands and given up for anything more urgent. */
static bool draw_at_leisure(Player *player, bool *complete, ShoalError *error)
{
    ShoalInfo info = shoal_info(player->shader);
    ShoalRows rows = {.count = (info.height - 1) % LEISURE_ROWS + 1};
    for (; rows.first < info.height && !is_wanted_elsewhere(player);
         rows.first += rows.count, rows.count = LEISURE_ROWS) {
        rows.pixels = player->canvas + (size_t)rows.first * info.width * 4;
        if (!shoal_draw(player->shader, &rows, error))
            return false;
    }
    *complete = rows.first == info.height;
    return true;
}

static bool advance(Player *player, const Requests *requests, bool paused, ShoalError *error)
{
    player_lock(player);
    feed_inputs(player);
    player_unlock(player);

    double now = seconds_now();
    player->frame_interval = now - player->last_frame_at;
    player->last_frame_at = now;
    if (player->fresh)
        return begin(player, error);
    player->clock += !paused ? player->frame_interval : requests->steps ? 1 / player->setup.options.fps : 0;
    return shoal_step(player->shader, player->clock, error);
}

static bool play_frame(Player *player, const Requests *requests, bool paused, ShoalError *error)
{
    ShoalInfo info = shoal_info(player->shader);
    if (!info.has_image)
        return fail_with(error, player->setup.path, "there is only a Sound pass; render it to a .wav file");
    if (player->fresh && !calibrate(player, requests, error))
        return false;

    /* A still picture is worth waiting for, so it is drawn at full size once the input rests. */
    bool may_sharpen = is_adaptive(player) && !info.has_feedback, complete = true;
    bool sharp = may_sharpen && paused && !requests->redraw && !player->fresh;
    double scale = sharp ? 1 : is_adaptive(player) ? pace_scale(&player->pace) : player->setup.scale;
    if (!set_size(player, requests, scale, error) || !advance(player, requests, paused, error) ||
        !(sharp ? draw_at_leisure(player, &complete, error) : draw(player, error)))
        return false;
    player->coarse = may_sharpen && (scale < 1 || !complete);
    player->frame = shoal_info(player->shader).frame;

    bool typical = is_adaptive(player) && !sharp && !player->fresh;
    PaceMood mood = info.has_feedback ? PACE_RELUCTANT : PACE_NORMAL;
    bool rescaled = typical && pace_update(&player->pace, seconds_now() - player->last_frame_at, mood);
    player->fresh = rescaled && info.has_feedback;
    if (complete)
        publish(player);
    return true;
}

/* Seconds until there is something to do. Call with the lock held. */
static double time_to_wait(const Player *player)
{
    const Requests *requests = &player->requests;
    double since_frame = seconds_now() - player->last_frame_at;
    if (requests->quit || requests->reload)
        return 0;
    if (!player->shader || player->halted || player->view.ended)
        return INFINITY;
    if (player->fresh || requests->rewind || requests->steps)
        return 0;
    if (!player->view.paused || requests->redraw)
        return 1 / player->setup.options.fps - since_frame;
    return player->coarse ? 0.15 - since_frame : INFINITY;
}

static Requests wait_for_requests(Player *player, bool *paused)
{
    player_lock(player);
    player->drawing_since = 0;
    for (double wait; (wait = time_to_wait(player)) > 0;) {
        bool was_paused = player->view.paused;
        struct timespec deadline = deadline_in(fmin(wait, 1));
        pthread_cond_timedwait(&player->wake, &player->lock, &deadline);
        /* The clock does not count the pause. */
        if (was_paused && !player->view.paused)
            player->last_frame_at = seconds_now() - 1 / player->setup.options.fps;
    }
    Requests requests = player->requests;
    player->requests = (Requests){.quit = requests.quit,
                                  .steps = requests.steps - (requests.steps > 0),
                                  .width = requests.width,
                                  .height = requests.height};
    player->drawing_since = requests.reload ? 0 : seconds_now();
    *paused = player->view.paused;
    player_unlock(player);
    return requests;
}

/* While paused, only a drag earns a frame. Other input waits for the next one, since each frame moves a
 * shader with feedback on. Call with the lock held. */
static bool is_drag_waiting(const Player *player)
{
    for (size_t i = 0; i < player->input_count; i++)
        if (player->inputs[i].key == MOUSE_BUTTON && player->inputs[i].down)
            return true;
    return false;
}

static void *play(void *argument)
{
    Player *player = argument;
    bool paused;
    for (Requests requests; !(requests = wait_for_requests(player, &paused)).quit;) {
        if (requests.rewind) {
            player->frame = 0;
            player->fresh = true;
        }
        if (requests.reload) {
            load(player);
            continue;
        }
        ShoalError error = {0};
        player->halted = !play_frame(player, &requests, paused, &error);
        if (player->halted && shoal_cancel_state(player->playing) == SHOAL_RUNNING)
            show_error(player, &error);

        player_lock(player);
        player->requests.redraw |= is_drag_waiting(player);
        player->view.ended = !player->halted && ++player->frames_played == player->setup.frames.count;
        unlock_with_news(player);
    }
    shoal_close(player->shader);
    return NULL;
}

/* The window's side */

static void unlock_and_wake(Player *player)
{
    pthread_cond_signal(&player->wake);
    player_unlock(player);
}

Player *player_start(const PlayerSetup *setup, ShoalError *error)
{
    Player *player = malloc(sizeof *player);
    if (!player) {
        fail_with(error, NULL, "not enough memory");
        return NULL;
    }
    Point mouse = setup->settings->mouse;
    *player = (Player){
        .setup = *setup,
        .clock = setup->options.time,
        .mouse = {MOUSE_BUTTON, mouse.given, (mouse.x + 0.5) / setup->options.width,
                  (mouse.y + 0.5) / setup->options.height},
        .has_mouse = mouse.given,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
        .news = PTHREAD_COND_INITIALIZER,
        .requests = {.reload = true, .width = setup->options.width, .height = setup->options.height},
        .view = {.paused = setup->paused},
    };
    watch_add(&player->watch, setup->path);
    int cause = pthread_create(&player->thread, NULL, play, player);
    if (!cause)
        return player;
    fail_with(error, NULL, "cannot start a thread: %s", strerror(cause));
    watch_free(&player->watch);
    free(player);
    return NULL;
}

void player_command(Player *player, PlayerCommand command)
{
    player_lock(player);
    switch (command) {
    case PLAYER_TOGGLE_PAUSE: player->view.paused = !player->view.paused; break;
    case PLAYER_STEP:
        player->requests.steps += player->view.paused;
        player->view.paused = true;
        break;
    case PLAYER_REWIND: player->requests.rewind = true; break;
    case PLAYER_RELOAD: player->requests.reload = true; break;
    }
    unlock_and_wake(player);
}

void player_resize(Player *player, uint32_t width, uint32_t height)
{
    player_lock(player);
    player->requests.redraw |= width != player->requests.width || height != player->requests.height;
    player->requests.width = width;
    player->requests.height = height;
    unlock_and_wake(player);
}

static void add_input(Player *player, Input input, bool redraw)
{
    player_lock(player);
    /* Of a run of movements, only the first, which may be a press, and the last matter. */
    const Input *end = player->inputs + player->input_count;
    bool moves_on = player->input_count >= 2 && input.key == MOUSE_BUTTON && end[-1].key == MOUSE_BUTTON &&
                    end[-2].key == MOUSE_BUTTON && end[-1].down == input.down && end[-2].down == input.down;
    player->input_count -= moves_on || player->input_count == MAX_INPUTS;
    player->inputs[player->input_count++] = input;
    player->requests.redraw |= redraw;
    unlock_and_wake(player);
}

void player_mouse(Player *player, double x, double y, bool down)
{
    add_input(player, (Input){MOUSE_BUTTON, down, x, y}, down);
}

void player_key(Player *player, uint8_t key, bool down)
{
    add_input(player, (Input){.key = key, .down = down}, false);
}

/* Call with the lock held. */
static void interrupt(Player *player, double patience)
{
    if (player->compiling)
        shoal_cancel_request(player->compiling);
    if (player->drawing_since > 0 && seconds_now() - player->drawing_since >= patience && player->playing)
        shoal_cancel_request(player->playing);
}

void player_wait(Player *player, double seconds)
{
    player_lock(player);
    if (seconds_now() - player->polled_at >= 0.04) {
        player->polled_at = seconds_now();
        player->requests.reload |= watch_poll(&player->watch);
    }
    /* A frame that is nearly done may finish, so that its shader survives a reload that fails. */
    if (player->requests.reload) {
        interrupt(player, 0.5);
        pthread_cond_signal(&player->wake);
    }
    struct timespec deadline = deadline_in(seconds);
    if (!player->has_news)
        pthread_cond_timedwait(&player->news, &player->lock, &deadline);
    player->has_news = false;
    player_unlock(player);
}

bool player_stop(Player *player)
{
    player_lock(player);
    player->requests.quit = true;
    interrupt(player, 0);
    unlock_and_wake(player);
    struct timespec deadline = deadline_in(0.5);
    if (pthread_timedjoin_np(player->thread, NULL, &deadline) != 0)
        return false;

    bool quiet = !player->left_compiler;
    if (player->playing)
        shoal_cancel_destroy(player->playing);
    watch_free(&player->watch);
    free(player->view.pixels);
    free(player->canvas);
    free(player);
    return quiet;
}
