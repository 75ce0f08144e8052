/* Some formats, such as playlists, make ffmpeg open other files while it is still finding out what they hold.
 * It has no list of formats to refuse, so a confined shader gets a list of those to allow. */
#include "media/ffmpeg.h"

#include <stdlib.h>
#include <string.h>

static const char formats[] =
    "mov,matroska,avi,flv,asf,ogg,mpeg,mpegts,mpegvideo,m4v,h264,hevc,ivf,obu,av1,nut,mxf,dv,mjpeg,"
    "yuv4mpegpipe,"
    "gif,apng,ico,image2,bmp_pipe,dds_pipe,dpx_pipe,exr_pipe,gif_pipe,hdr_pipe,j2k_pipe,jpeg_pipe,jpegls_"
    "pipe,"
    "jpegxl_pipe,pam_pipe,pbm_pipe,pcx_pipe,pfm_pipe,pgm_pipe,png_pipe,ppm_pipe,psd_pipe,qoi_pipe,sgi_pipe,"
    "sunrast_pipe,tiff_pipe,webp_pipe,xbm_pipe,xpm_pipe,xwd_pipe,"
    "wav,w64,mp3,flac,aac,ac3,eac3,aiff,au,caf,amr,ape,wv,tta";

bool ffmpeg_check_self_contained(const char *path, ShoalError *error)
{
    FfmpegCommand command = ffmpeg_command("ffprobe", path);
    ffmpeg_add(&command, "-format_whitelist %s", formats);
    ffmpeg_add_input(&command);
    FileContents answer;
    ShoalError cause = {0};
    if (ffmpeg_collect(&command, 1 << 20, &answer, &cause)) {
        free(answer.bytes);
        return true;
    }
    if (cause.kind != SHOAL_ERROR_INPUT)
        return fail_file(error_of_kind((ShoalErrorKind)cause.kind, error), path, "%s", cause.message);
    return fail_file(error, path,
                     "the file is damaged, or is a playlist or some other format that "
                     "ShoalOptions.confine_dir does not allow");
}
