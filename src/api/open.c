/* Opening and closing a shader.
 *
 * Opening runs on a thread of its own. That gives the compilers a deep stack whoever calls, and lets the
 * caller walk away on a cancellation, even while LLVM or a driver is in a step that cannot be stopped.
 * Whichever of the two finishes last frees what they share. */
#include "api/shader.h"

#include "os/cancel.h"
#include "os/thread.h"

#include <stdlib.h>

static const double poll_seconds = 0.01, grace_seconds = 0.1;

typedef struct {
    ShoalShader *shader;
    const char *name;
    const void *source;
    size_t size;
    bool only_lists_files;
    ShoalError error;

    pthread_mutex_t mutex;
    pthread_cond_t finished;
    bool is_finished, is_abandoned;
} Opening;

static void load(Opening *opening)
{
    ShoalShader *shader = opening->shader;
    Project *project = &shader->project;
    Pipeline *pipeline = &shader->pipeline;
    ShoalError *error = &opening->error;
    if (!project_load(project, opening->name, opening->source, opening->size, &shader->options, error) ||
        opening->only_lists_files ||
        !pipeline_init(pipeline, project, cancel_flag(shader->options.cancel), error) ||
        !shader_enter(shader, error))
        return;
    pipeline_require(pipeline, project->image ? project->image : project->sound, error);
    pipeline->device->ops->leave(pipeline->device);
}

static void free_opening(Opening *opening)
{
    pthread_cond_destroy(&opening->finished);
    pthread_mutex_destroy(&opening->mutex);
    shoal_close(opening->shader);
    free(opening);
}

static void *run_opening(void *argument)
{
    Opening *opening = argument;
    load(opening);
    pthread_mutex_lock(&opening->mutex);
    opening->is_finished = true;
    bool is_abandoned = opening->is_abandoned;
    pthread_cond_signal(&opening->finished);
    pthread_mutex_unlock(&opening->mutex);
    if (is_abandoned) {
        ShoalCancel *cancel = opening->shader->options.cancel;
        free_opening(opening);
        cancel_remove_straggler(cancel);
    }
    return NULL;
}

/* False when the thread has been left to finish, and to free the opening, alone. */
static bool await_opening(Opening *opening, pthread_t thread, ShoalError *error)
{
    pthread_mutex_lock(&opening->mutex);
    while (!opening->is_finished && cancel_check(opening->shader->options.cancel, error))
        thread_wait(&opening->finished, &opening->mutex, poll_seconds);
    if (!opening->is_finished)
        thread_wait(&opening->finished, &opening->mutex, grace_seconds);
    bool is_finished = opening->is_finished;
    opening->is_abandoned = !is_finished;
    if (!is_finished)
        cancel_add_straggler(opening->shader->options.cancel);
    pthread_mutex_unlock(&opening->mutex);
    if (is_finished)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
    return is_finished;
}

static ShoalShader *open_shader(const char *name, const void *source, size_t size,
                                const ShoalOptions *options, bool only_lists_files, ShoalError *error)
{
    if (size > (size_t)PROJECT_MAX_MIB << 20) {
        fail(error, "the source is over the limit of %d MiB", PROJECT_MAX_MIB);
        return NULL;
    }
    if (!name) {
        fail(error, "a shader needs a path");
        return NULL;
    }
    Opening *opening = calloc(1, sizeof *opening);
    ShoalShader *shader = calloc(1, sizeof *shader);
    if (!opening || !shader) {
        free(opening);
        free(shader);
        fail(error, "out of memory");
        return NULL;
    }
    opening->shader = shader;
    opening->name = arena_string(&shader->arena, name, strlen(name));
    opening->source = source ? arena_string(&shader->arena, source, size) : NULL;
    opening->size = size;
    opening->only_lists_files = only_lists_files;
    pthread_mutex_init(&opening->mutex, NULL);
    thread_init_condition(&opening->finished);

    pthread_t thread;
    if (shader_take_options(shader, options, &opening->error)) {
        if (!thread_start(&thread, THREAD_STACK_MIB, run_opening, opening))
            fail(&opening->error, "cannot start a thread");
        else if (!await_opening(opening, thread, error))
            return NULL;
    }
    if (opening->error.failed)
        *error = opening->error;
    shader_tell(shader);
    bool ok = cancel_check(shader->options.cancel, error) && !opening->error.failed;
    if (ok)
        opening->shader = NULL;
    free_opening(opening);
    return ok ? shader : NULL;
}

ShoalShader *shoal_open(const char *path, const ShoalOptions *options, ShoalError *error)
{
    return open_shader(path, NULL, 0, options, false, error);
}

ShoalShader *shoal_open_source(const char *name, const void *source, size_t size, const ShoalOptions *options,
                               ShoalError *error)
{
    return open_shader(name ? name : "source", source ? source : "", source ? size : 0, options, false,
                       error);
}

bool shoal_list_files(const char *name, const void *source, size_t size, const ShoalOptions *options,
                      ShoalError *error)
{
    ShoalShader *shader = open_shader(name, source, source ? size : 0, options, true, error);
    bool ok = shader;
    shoal_close(shader);
    return ok;
}

void shoal_close(ShoalShader *shader)
{
    if (!shader)
        return;
    pipeline_free(&shader->pipeline);
    project_free(&shader->project);
    shader_free_options(shader);
    arena_free(&shader->arena);
    free(shader);
}
