# Finds the libraries that shoal links. Each becomes a target deps::NAME, and the missing ones are noted
# with the Debian packages that supply them, so that shoal_stop_if_missing can name them all at once.

function(shoal_missing what package)
  set_property(GLOBAL APPEND_STRING PROPERTY missing_lines "\n  ${what} (${package})")
  set_property(GLOBAL APPEND PROPERTY missing_packages ${package})
endfunction()

function(shoal_stop_if_missing)
  get_property(lines GLOBAL PROPERTY missing_lines)
  get_property(packages GLOBAL PROPERTY missing_packages)
  if(packages)
    list(REMOVE_DUPLICATES packages)
    list(JOIN packages " " packages)
    message(FATAL_ERROR "These were not found:${lines}\nOn Debian, run ./dev build, or:\n"
                        "  sudo apt-get install ${packages}\n")
  endif()
endfunction()

# shoal_pkg_config(NAME MODULE PACKAGE): a library that its pkg-config file describes correctly.
function(shoal_pkg_config name module package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(${name}_FOUND)
    add_library(deps::${name} ALIAS PkgConfig::${name})
  else()
    shoal_missing(${module} ${package})
  endif()
endfunction()

# shoal_find(NAME PACKAGE package HEADER file [LIBRARIES names...] [OPTIONAL_LIBRARIES names...]
#            [HINTS prefixes...] [SUFFIXES include-folders...]): any other library.
function(shoal_find name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;HEADER" "LIBRARIES;OPTIONAL_LIBRARIES;HINTS;SUFFIXES")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER} HINTS ${arg_HINTS} PATH_SUFFIXES include ${arg_SUFFIXES})
  if(NOT ${name}_INCLUDE_DIR)
    shoal_missing(${arg_HEADER} ${arg_PACKAGE})
  endif()
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
  set(places HINTS ${arg_HINTS} PATH_SUFFIXES lib)
  foreach(library IN LISTS arg_LIBRARIES arg_OPTIONAL_LIBRARIES)
    find_library(${library}_LIBRARY ${library} ${places})
    if(${library}_LIBRARY)
      target_link_libraries(deps::${name} INTERFACE ${${library}_LIBRARY})
      # The rest must come from the same folder, or two releases could be mixed.
      cmake_path(GET ${library}_LIBRARY PARENT_PATH folder)
      set(places PATHS ${folder} NO_DEFAULT_PATH)
    elseif(library IN_LIST arg_LIBRARIES)
      shoal_missing(lib${library} ${arg_PACKAGE})
    endif()
  endforeach()
endfunction()

# Asks llvm-config rather than LLVM's CMake package, which insists on the development files of libraries
# that only a static link needs. Set LLVM_CONFIG to choose among several installations.
function(shoal_find_llvm)
  find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config)
  if(LLVM_CONFIG)
    execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE version)
  endif()
  if(NOT LLVM_CONFIG OR version VERSION_LESS 19)
    unset(LLVM_CONFIG CACHE)
    shoal_missing("LLVM 19 or later" llvm-19-dev)
    return()
  endif()
  string(REGEX MATCH "^[0-9]+" major ${version})
  set(llvm_major ${major} PARENT_SCOPE)
  execute_process(COMMAND ${LLVM_CONFIG} --includedir OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${LLVM_CONFIG} --link-shared --libfiles OUTPUT_VARIABLE library
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT EXISTS "${library}")
    shoal_missing("LLVM's shared library" llvm-19-dev)
  endif()
  execute_process(COMMAND ${LLVM_CONFIG} --bindir OUTPUT_VARIABLE programs OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_source_files_properties(src/back/gpu/gpu.c PROPERTIES COMPILE_DEFINITIONS SHOAL_LLC="${programs}/llc")
  cmake_path(GET headers PARENT_PATH prefix)
  set(llvm_prefix ${prefix} PARENT_SCOPE)
  add_library(deps::llvm INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::llvm INTERFACE ${headers})
  # Debian's is a link to the system's folder. By its own name it needs no run path, which dpkg-shlibdeps would
  # sometimes follow to the wrong package, and so leave LLVM out of the dependencies.
  file(REAL_PATH "${library}" library)
  target_link_libraries(deps::llvm INTERFACE ${library})
endfunction()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  shoal_missing(pkg-config pkgconf)
endif()
find_package(Threads REQUIRED)

shoal_find_llvm()
shoal_find(spirv_headers PACKAGE spirv-headers HEADER spirv/unified1/spirv.h)
shoal_find(spirv_tools PACKAGE spirv-tools HEADER spirv-tools/libspirv.h LIBRARIES SPIRV-Tools-opt SPIRV-Tools)
# Static archives, in link order. Later releases of glslang merged the optional ones into the others.
shoal_find(glslang PACKAGE glslang-dev HEADER glslang/Include/glslang_c_interface.h
           LIBRARIES glslang SPIRV glslang-default-resource-limits
           OPTIONAL_LIBRARIES MachineIndependent GenericCodeGen HLSL OGLCompiler OSDependent)
target_link_libraries(deps::glslang INTERFACE deps::spirv_tools)
# OpenEXR's pkg-config file would bring in its C++ libraries too.
shoal_find(openexr PACKAGE libopenexr-dev HEADER openexr.h SUFFIXES OpenEXR LIBRARIES OpenEXRCore)
shoal_find(imath PACKAGE libimath-dev HEADER ImathConfig.h SUFFIXES Imath)
target_link_libraries(deps::openexr INTERFACE deps::imath)
shoal_pkg_config(icu icu-uc libicu-dev)
shoal_pkg_config(png libpng libpng-dev)
shoal_pkg_config(zlib zlib zlib1g-dev)
shoal_pkg_config(jpeg libjpeg libjpeg-dev)
shoal_pkg_config(jansson jansson libjansson-dev)
shoal_pkg_config(epoxy epoxy libepoxy-dev)
shoal_pkg_config(sdl2 sdl2 libsdl2-dev)
shoal_pkg_config(archive libarchive libarchive-dev)

find_file(ONNX_PROTO onnx/onnx.proto)
if(NOT ONNX_PROTO)
  shoal_missing(onnx/onnx.proto libonnx-dev)
endif()
find_program(PROTOC_C protoc-c)
if(NOT PROTOC_C)
  shoal_missing(protoc-c protobuf-c-compiler)
endif()
shoal_pkg_config(protobuf_c libprotobuf-c libprotobuf-c-dev)
