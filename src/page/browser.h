/* What passes between the module and web/worker.js. A module does one job and is then thrown away, so nothing
 * here frees its memory. A function of the browser's that fails throws, which ends the job. */
#ifndef SHOAL_PAGE_BROWSER_H
#define SHOAL_PAGE_BROWSER_H

#include "bake/driver/driver.h"

#ifdef __wasm__
#define IMPORT(name) __attribute__((import_module("browser"), import_name(#name)))
#define EXPORT(name) __attribute__((export_name(#name)))
#else
#define IMPORT(name)
#define EXPORT(name)
#endif

/* Of one of the user's files; negative when there is none of that name. */
IMPORT(fileSize) double browser_file_size(const char *name);
IMPORT(read) void browser_read(const char *name, double offset, void *bytes, size_t size);
IMPORT(write) void browser_write(const char *path, const void *bytes, size_t size);
IMPORT(fail) void browser_fail(bool lacks_memory, const char *file, const char *message);

/* Runs the gl folder that has been written on each sample, and discards it. The arguments are a Trial's. */
IMPORT(runTrial) void browser_run_trial(float *largest, float *const *outputs, uint32_t output_count);

/* The jobs. Each takes a command's arguments, and returns its status. */

/* As `shoal bake`. */
EXPORT(bake) int page_bake(int count, char **arguments);
/* Prints, in JSON, what the model that is named declares. */
EXPORT(describe) int page_describe(int count, char **arguments);
/* Writes one zip file, in pieces, of the files that are named. */
EXPORT(zip) int page_zip(int count, char **arguments);

/* files.c. The first gives a closing zero byte too. */
char *page_read_file(Arena *arena, const char *name, size_t *size);
OnnxFile page_read_model(Arena *arena, const char *name);

#endif
