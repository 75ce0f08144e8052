/* Draws one frame of a shader into memory and saves it: render SHADER PICTURE.ppm */
#include <shoal.h>

#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 360 };
static unsigned char pixels[HEIGHT][WIDTH][4];

static bool save(const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    fprintf(file, "P6\n%d %d\n255\n", WIDTH, HEIGHT);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            fwrite(pixels[y][x], 1, 3, file);
    bool is_written = !ferror(file);
    return fclose(file) == 0 && is_written;
}

int main(int count, char **arguments)
{
    if (count != 3) {
        fputs("usage: render SHADER PICTURE.ppm\n", stderr);
        return 2;
    }
    ShoalError error = {0};
    ShoalOptions options = {.width = WIDTH, .height = HEIGHT, .time = 10};
    ShoalShader *shader = shoal_open(arguments[1], &options, &error);
    if (shader && shoal_seek(shader, 0, &error))
        shoal_draw(shader, &(ShoalRows){.pixels = pixels}, &error);
    shoal_close(shader);

    if (error.failed) {
        fprintf(stderr, "%s:%u:%u: %s\n", error.file, error.line, error.column, error.message);
        return 1;
    }
    if (!save(arguments[2])) {
        perror(arguments[2]);
        return 1;
    }
    return 0;
}
