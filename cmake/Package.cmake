# The Debian package, made by `cpack`.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The shoal authors" CACHE STRING "The package's maintainer, as: Name <address>")
set(CPACK_PACKAGE_DESCRIPTION
    "shoal runs GLSL, Shadertoy and SPIR-V shaders on the CPU, exports them to
PyTorch and ONNX, and bakes neural networks into fragment shaders.
This package holds the program, the C library and its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# The package suits only the system that it was built on, so its version names that: 0.2.0-debian12.
execute_process(COMMAND sh -c [[. /etc/os-release && printf %s "$ID$VERSION_ID" | tr -dc a-z0-9.]]
                OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_RELEASE ERROR_QUIET)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)

# dpkg-shlibdeps finds what is linked. The rest is started or loaded only by the features that need it:
# llc for GPU assembly, ffmpeg for video, SDL2 for the window, and EGL with a driver for --device gl.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "llvm-${llvm_major}, ffmpeg, libsdl2-2.0-0, libegl1, libopengl0 | libgl1, libgl1-mesa-dri")

include(CPack)
