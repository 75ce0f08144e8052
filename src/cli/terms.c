/* The flag for each field or function that the library names in its messages. */
#include "report.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *in_c, *flag;
} terms[] = {
    {"ShoalAnimation.frame_count", "--frames"},
    {"ShoalKernelOptions.check", "--check"},
    {"ShoalKernelOptions.constants", "--set"},
    {"ShoalKernelOptions.entry", "--entry"},
    {"ShoalKernelOptions.ignored", "--ignore"},
    {"ShoalOptions.asserts", "--assert"},
    {"ShoalOptions.channels", "--channel"},
    {"ShoalOptions.confine_dir", "--confine"},
    {"ShoalOptions.force", "--force"},
    {"ShoalOptions.free_names", "--free"},
    {"ShoalOptions.include_dirs", "-I DIR"},
    {"ShoalOptions.inputs", "'shoal filter'"},
    {"ShoalOptions.max_iterations", "--max-iterations"},
    {"ShoalOptions.media_dir", "--media"},
    {"ShoalOptions.target", "--target"},
    {"ShoalOptions.duration", "--duration"},
    {"ShoalOptions.fps", "--fps"},
    {"ShoalOptions.width", "--size"},
    {"ShoalRenderOptions.frame_count", "--frames"},
    {"ShoalWriterOptions.encoder_options", "--encoder"},
    {"ShoalWriterOptions.first_frame", "--frame"},
    {"ShoalWriterOptions.mute", "--mute"},
    {"ShoalWriterOptions.sound_file", "--sound"},
    {"ShoalAnalyzeOptions.tiles", "--tiles"},
    {"ShoalFitOptions.bounds", "--bounds"},
    {"ShoalFitOptions.max_draws", "--draws"},
    {"ShoalTensorOptions.bit_cast", "--bit-cast"},
    {"ShoalTensorOptions.max_nodes", "--max-nodes"},
    {"ShoalTensorOptions.tile", "--tile"},
    {"ShoalBakeOptions.detect", "--detect"},
    {"ShoalBakeOptions.force", "--force"},
    {"ShoalBakeOptions.samples", "--sample"},
    {"ShoalBakeOptions.constants", "--constant"},
    {"ShoalBakeOptions.shapes", "--shape"},
    {"ShoalBakeOptions.states", "--state"},
    {"ShoalPictureOptions.result_range", "--result-range"},
    {"ShoalPictureOptions.result", "--result"},
    {"SHOAL_DEVICE_CPU", "--device cpu"},
    {"SHOAL_DEVICE_INTERP", "--device interp"},
    {"SHOAL_HOST_GL", "--to gl"},
    {"shoal_bake()", "'shoal bake'"},
    {"shoal_analysis_report()", "'shoal analyze --json'"},
    {"shoal_export_vsm()", "--to vsm"},
    {"a picture with shoal_kernel_load(), or a size with shoal_kernel_bind()",
     "a picture or a size with --image"},
    {"shoal_kernel_bind()", "--zeros"},
    {"shoal_kernel_dispatch()", "'shoal dispatch'"},
    {"shoal_kernel_load()", "--buffer"},
    {"shoal_kernel_set()", "--set"},
    {"shoal_matrix_report()", "'shoal matrix'"},
    {"shoal_set_uniform()", "--set"},
};

void use_command_line_terms(char *message, size_t size)
{
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
        for (char *at; (at = strstr(message, terms[i].in_c));) {
            char rest[size];
            snprintf(rest, size, "%s", at + strlen(terms[i].in_c));
            snprintf(at, size - (size_t)(at - message), "%s%s", terms[i].flag, rest);
        }
}
