/* Plays a shader on a thread of its own, so that the window answers whatever the shader does.
 *
 * The window's thread sends commands and input, and borrows the latest picture. The player keeps the clock,
 * picks the resolution, and compiles again when a file is saved. */
#ifndef SHOAL_CLI_PLAYER_H
#define SHOAL_CLI_PLAYER_H

#include "report.h"
#include "shader.h"

typedef struct Player Player;

typedef struct {
    const char *path;
    const ShaderSettings *settings;
    ShoalOptions options;
    FrameRange frames; /* where to start; with a count, the player ends after that many */
    bool paused;
    double scale; /* of the window's size; 0 to adapt it */
} PlayerSetup;

typedef struct {
    uint8_t *pixels; /* RGBA, top row first; NULL until a frame has been drawn */
    uint32_t width, height;
    uint64_t picture_serial, error_serial; /* each changes when its subject does */
    char error[SHOAL_ERROR_TEXT_SIZE];     /* empty when all is well */
    double time, fps;
    uint32_t frame;
    bool paused, compiling, has_keyboard, ended;
} PlayerView;

typedef enum { PLAYER_TOGGLE_PAUSE, PLAYER_STEP, PLAYER_REWIND, PLAYER_RELOAD } PlayerCommand;

/* The window's size is that of `setup->options` until player_resize. */
Player *player_start(const PlayerSetup *setup, ShoalError *error);

void player_command(Player *player, PlayerCommand command);
void player_resize(Player *player, uint32_t width, uint32_t height);
/* `x` and `y` run from 0 to 1, from the bottom left. */
void player_mouse(Player *player, double x, double y, bool down);
void player_key(Player *player, uint8_t key, bool down);

/* Looks for saved files, then waits until the PlayerView changes, but no longer than `seconds`. */
void player_wait(Player *player, double seconds);

/* The player waits between these two, so be brief. */
const PlayerView *player_lock(Player *player);
void player_unlock(Player *player);

/* Stops and frees the player. False means that some thread is still at work, so the process must end through
 * _exit. */
bool player_stop(Player *player);

#endif
