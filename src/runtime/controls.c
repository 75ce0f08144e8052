#include "runtime/controls.h"

#include "os/system.h"

#include <math.h>

enum { DAY_SECONDS = 86400, TM_FIRST_YEAR = 1900, DEFAULT_YEAR = 2000, MAX_DAYS = 100000000 };

void controls_set_mouse(Controls *controls, double x, double y, bool down, uint64_t next_frame)
{
    bool is_press = down && !controls->is_down;
    for (int i = 0; i < 2; i++) {
        controls->pointer[i] = i ? y : x;
        if (down)
            controls->drag[i] = floor(controls->pointer[i]);
        if (is_press)
            controls->press[i] = controls->drag[i];
    }
    if (is_press)
        controls->press_frame = next_frame;
    controls->has_pointer = true;
    controls->is_down = down;
}

void controls_set_key(Controls *controls, uint8_t key, bool down, uint64_t next_frame)
{
    if (down && !controls->keys[key].is_down) {
        controls->keys[key].is_toggled ^= true;
        controls->keys[key].was_pressed = true;
        controls->keys[key].press_frame = next_frame;
    }
    controls->keys[key].is_down = down;
}

static void write_date(double date[4], const struct tm *day, double seconds)
{
    date[0] = day->tm_year + TM_FIRST_YEAR;
    date[1] = day->tm_mon;
    date[2] = day->tm_mday;
    date[3] = seconds;
}

static void read_real_date(double date[4])
{
    struct tm local;
    write_date(date, &local, system_date(&local));
}

static void add_to_date(double date[4], ShoalDate start, double time)
{
    double seconds = start.seconds + time, days = floor(seconds / DAY_SECONDS);
    if (start.year == 0 && start.month == 0)
        start = (ShoalDate){DEFAULT_YEAR, 1, 1, 0};
    struct tm day = {.tm_year = start.year - TM_FIRST_YEAR,
                     .tm_mon = start.month - 1,
                     .tm_mday = start.day + (int)fmax(-MAX_DAYS, fmin(days, MAX_DAYS))};
    timegm(&day); /* carries days into months and years, whatever the time zone */
    write_date(date, &day, seconds - days * DAY_SECONDS);
}

Moment controls_moment(const Controls *controls, const ShoalOptions *options, uint32_t frame, double time,
                       double delta)
{
    Moment moment = {frame, time, delta, .has_pointer = controls->has_pointer};
    if (options->real_date)
        read_real_date(moment.date);
    else
        add_to_date(moment.date, options->date, time);
    for (int i = 0; i < 2; i++) {
        bool is_positive = controls->is_down && (i == 0 || controls->press_frame == frame);
        moment.pointer[i] = controls->pointer[i];
        moment.mouse[i] = controls->drag[i];
        moment.mouse[2 + i] = is_positive ? controls->press[i] : 0 - controls->press[i]; /* never -0 */
    }
    for (int key = 0; key < KEY_COUNT; key++) {
        moment.keys[KEYS_DOWN][key] = controls->keys[key].is_down;
        moment.keys[KEYS_PRESSED][key] =
            controls->keys[key].was_pressed && controls->keys[key].press_frame == frame;
        moment.keys[KEYS_TOGGLED][key] = controls->keys[key].is_toggled;
    }
    return moment;
}
