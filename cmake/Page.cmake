# The target `page`, which is all that a build with Wasm.cmake has: the command `bake` as WebAssembly, inside
# shoal-bake.html. ./dev page puts the libraries' sources in the build folder first.

set(sources ${PROJECT_BINARY_DIR}/sources)
set(port ${PROJECT_SOURCE_DIR}/src/page/port)
# Only for compiling: a link with -O would also run any wasm-opt that happens to be installed.
set(CMAKE_C_FLAGS_RELEASE -DNDEBUG)
add_compile_options(-Os)

# shoal_bundle(NAME FOLDER FILE...): the target deps::NAME, from those C files of a library's sources.
function(shoal_bundle name folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${sources}/${folder}/\\1.c")
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${sources}/${folder})
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_compile_options(${name} PRIVATE -w)
  add_library(deps::${name} ALIAS ${name})
endfunction()

shoal_bundle(zlib zlib adler32 crc32 deflate trees zutil)
shoal_bundle(protobuf_c protobuf-c protobuf-c/protobuf-c)

shoal_bundle(jansson jansson/src
  dump error hashtable hashtable_seed load memory pack_unpack strbuffer strconv utf value)
target_include_directories(jansson SYSTEM PUBLIC ${sources}/jansson/android) # a jansson_config.h that needs no configuring
file(CONFIGURE OUTPUT jansson/jansson_private_config.h CONTENT "#define HAVE_STDINT_H 1\n")
target_include_directories(jansson PRIVATE ${PROJECT_BINARY_DIR}/jansson)
target_compile_definitions(jansson PRIVATE HAVE_CONFIG_H)

set(archive_files
  acl check_magic cryptor entry entry_sparse entry_xattr hmac options random string string_sprintf util virtual
  write write_add_filter_gzip write_set_format write_set_format_ustar write_set_format_zip
  write_set_options write_set_passphrase)
list(TRANSFORM archive_files PREPEND archive_)
shoal_bundle(archive libarchive/libarchive ${archive_files})
target_compile_definitions(archive PRIVATE PLATFORM_CONFIG_H="${port}/archive_config.h")
# For calls that WASI lacks, in functions that are never linked.
target_compile_options(archive PRIVATE -Wno-implicit-function-declaration)
target_link_libraries(archive PRIVATE zlib)

find_file(ONNX_PROTO onnx/onnx.proto PATHS /usr/include REQUIRED)
find_program(PROTOC_C protoc-c PATHS /usr/bin REQUIRED)
include(cmake/Onnx.cmake)
include(cmake/Embed.cmake)

include(cmake/Bake.cmake)
target_compile_definitions(bake_objects PUBLIC _GNU_SOURCE SHOAL_VERSION="${PROJECT_VERSION}")
# src/page/port explains the last two.
target_compile_options(bake_objects PUBLIC
  -Wall -ffp-contract=off -fsanitize=unsigned-integer-overflow "SHELL:-mllvm -wasm-enable-sjlj")
target_include_directories(bake_objects SYSTEM PUBLIC ${port})

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/page/*.c)
add_executable(baker ${page_sources} src/cli/bake.c src/cli/options.c src/cli/values.c src/cli/vision.c)
set_target_properties(baker PROPERTIES SUFFIX .wasm)
target_link_libraries(baker PRIVATE shoal_bake)
# The stack comes first in memory, so that running out of it traps, and overwrites nothing.
math(EXPR stack_bytes "8 << 20")
target_link_options(baker PRIVATE -mexec-model=reactor
  LINKER:--stack-first,-z,stack-size=${stack_bytes},--strip-all,--export=malloc)

set(join ${PROJECT_SOURCE_DIR}/packaging/page.py)
file(GLOB page_parts CONFIGURE_DEPENDS src/page/web/* src/bake/hosts/webgl/*.js)
add_custom_command(OUTPUT shoal-bake.html
  COMMAND python3 ${join} $<TARGET_FILE:baker> ${sources} ${PROJECT_VERSION} shoal-bake.html
  DEPENDS baker ${join} ${page_parts} LICENSE
  VERBATIM)
add_custom_target(page DEPENDS shoal-bake.html)
