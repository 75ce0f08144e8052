cmake_minimum_required(VERSION 3.20)
project(shoal VERSION 0.2.0 DESCRIPTION "Compiler between shaders and tensor programs" LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(SHOAL_WERROR "Treat warnings as errors" OFF)
option(SHOAL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SHOAL_RACES "Build with ThreadSanitizer" OFF)
option(SHOAL_FUZZ "Build the fuzzer, which needs Clang and SHOAL_SANITIZE" OFF)
set(SHOAL_BUNDLE "" CACHE PATH "A conda prefix whose libraries go into the wheel, as ./dev wheel makes it")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  include(cmake/Page.cmake)
  return()
endif()

include(cmake/Dependencies.cmake)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(cmocka QUIET cmocka)
endif()
option(SHOAL_TESTS "Build the unit tests, which need cmocka" ${cmocka_FOUND})
if(SHOAL_TESTS)
  shoal_pkg_config(cmocka cmocka libcmocka-dev)
endif()
shoal_stop_if_missing()
include(cmake/Onnx.cmake)
include(cmake/Embed.cmake)

# The evaluator must round exactly as written.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${SHOAL_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE SHOAL_VERSION="${PROJECT_VERSION}")
if(SHOAL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -Og)
  add_link_options(${sanitizers})
endif()
if(SHOAL_RACES)
  add_compile_options(-fsanitize=thread -g1)
  add_link_options(-fsanitize=thread)
endif()
if(SHOAL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -gline-tables-only)
  add_compile_definitions(__SANITIZE_ADDRESS__=1) # which only GCC and the newest Clang define
endif()

include(cmake/Bake.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|page)/")
list(REMOVE_ITEM library_sources ${bake_sources})
add_library(libshoal STATIC ${library_sources} $<TARGET_OBJECTS:bake_objects>)
shoal_embed(libshoal analyze back/tensor bake)
# The emulator's loops over lanes are ten times slower unless they are vectorised, in any kind of build.
set_source_files_properties(src/back/mncore/vsm/numbers.c src/back/mncore/emulator/alu.c
  src/back/mncore/emulator/mau.c src/back/mncore/emulator/pe.c
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<BOOL:${SHOAL_SANITIZE}>>:-O3>")
set_target_properties(libshoal PROPERTIES OUTPUT_NAME shoal POSITION_INDEPENDENT_CODE ON)
target_include_directories(libshoal PUBLIC include PRIVATE src)
target_link_libraries(libshoal PRIVATE
  deps::llvm deps::glslang deps::spirv_headers
  deps::png deps::zlib deps::jpeg deps::openexr deps::jansson deps::epoxy deps::onnx deps::archive deps::icu
  Threads::Threads ${CMAKE_DL_LIBS} m)

# The shared library is made of the same objects. Its number rises when a release breaks programs linked to an
# earlier one. glslang and SPIRV-Tools are C++ archives, so everything is linked with the C++ run time.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
get_target_property(library_dependencies libshoal LINK_LIBRARIES)
add_library(shoal_shared SHARED $<TARGET_OBJECTS:libshoal> $<TARGET_OBJECTS:bake_objects>)
set_target_properties(shoal_shared PROPERTIES OUTPUT_NAME shoal EXPORT_NAME shoal LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY lib)
target_include_directories(shoal_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(shoal_shared PRIVATE ${library_dependencies})
# A cancelled compilation winds down on its own thread, so the code must never be unloaded.
target_link_options(shoal_shared PRIVATE LINKER:--version-script=${exports} LINKER:-z,defs LINKER:-z,nodelete)

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
add_library(program_objects OBJECT ${program_sources})
target_include_directories(program_objects PRIVATE include)
target_link_libraries(program_objects PUBLIC deps::jansson Threads::Threads ${CMAKE_DL_LIBS} m)
# SDL2 itself is loaded only when a window is wanted.
target_include_directories(program_objects SYSTEM PRIVATE $<TARGET_PROPERTY:deps::sdl2,INTERFACE_INCLUDE_DIRECTORIES>)

# The program twice: `shoal` holds the library and can be copied anywhere; bin/shoal, which is installed, shares it.
add_executable(shoal)
set_target_properties(shoal PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(shoal PRIVATE program_objects libshoal)
add_executable(shoal_program)
set_target_properties(shoal_program PROPERTIES OUTPUT_NAME shoal RUNTIME_OUTPUT_DIRECTORY bin)
target_link_libraries(shoal_program PRIVATE program_objects shoal_shared)
if(SHOAL_SANITIZE OR SHOAL_RACES)
  set_target_properties(shoal_shared shoal_program PROPERTIES EXCLUDE_FROM_ALL ON)
elseif(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(SHOAL_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/cross)
  add_subdirectory(tests/passes)
  add_subdirectory(bench)
  # These are built elsewhere, and clang-tidy needs a command for every file.
  file(GLOB_RECURSE built_elsewhere CONFIGURE_DEPENDS src/page/*.c packaging/wheel/*.c)
  add_library(linted_only OBJECT EXCLUDE_FROM_ALL tests/safety/sabotage.c tests/safety/unguarded.c ${built_elsewhere})
  target_link_libraries(linted_only PRIVATE deps::llvm deps::icu deps::onnx deps::jansson deps::archive)
  target_include_directories(linted_only PRIVATE include src)
endif()
if(SHOAL_TESTS AND SHOAL_SANITIZE)
  foreach(program shoal test_api test_embedding test_tiers)
    target_sources(${program} PRIVATE tests/safety/unguarded.c)
    target_include_directories(${program} PRIVATE src)
    target_link_options(${program} PRIVATE LINKER:--wrap=attempt_allocate)
  endforeach()
endif()
if(SHOAL_TESTS OR SHOAL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(SKBUILD)
  add_subdirectory(python)
endif()
