cmake_minimum_required(VERSION 3.20)
project(shoal VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(SHOAL_WERROR "Treat warnings as errors" OFF)
option(SHOAL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Onnx.cmake)
include(cmake/Embed.cmake)

pkg_check_modules(cmocka QUIET cmocka)
option(SHOAL_TESTS "Build the unit tests, which need cmocka" ${cmocka_FOUND})

# The evaluator must round exactly as written.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${SHOAL_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE SHOAL_VERSION="${PROJECT_VERSION}")
if(SHOAL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -Og)
  add_link_options(${sanitizers})
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")
add_library(libshoal STATIC ${library_sources})
shoal_embed(libshoal analyze back/tensor bake)
# The emulator's loops over lanes are ten times slower unless they are vectorised, in any kind of build.
set_source_files_properties(src/back/mncore/vsm/numbers.c src/back/mncore/emulator/alu.c
  src/back/mncore/emulator/mau.c src/back/mncore/emulator/pe.c
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<BOOL:${SHOAL_SANITIZE}>>:-O3>")
set_target_properties(libshoal PROPERTIES OUTPUT_NAME shoal POSITION_INDEPENDENT_CODE ON)
target_include_directories(libshoal PUBLIC include PRIVATE src)
target_link_libraries(libshoal PRIVATE
  deps::llvm deps::glslang deps::spirv_tools deps::spirv_headers
  deps::png deps::jpeg deps::openexr deps::jansson deps::epoxy deps::onnx deps::archive
  Threads::Threads m)

# glslang and SPIRV-Tools are C++ archives, so programs are linked with the C++ run time.
file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
if(program_sources)
  add_executable(shoal ${program_sources})
  set_target_properties(shoal PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(shoal PRIVATE libshoal deps::jansson Threads::Threads m)
  # SDL2 itself is loaded only when a window is wanted.
  target_include_directories(shoal SYSTEM PRIVATE $<TARGET_PROPERTY:deps::sdl2,INTERFACE_INCLUDE_DIRECTORIES>)
endif()

if(SHOAL_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
