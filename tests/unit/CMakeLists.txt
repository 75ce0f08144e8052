# Each test_*.c is one cmocka program and one CTest. It sees the library's private headers and dependencies,
# and runs in the build folder. Other C files here are helpers that every test links.

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

# This one links nothing of shoal but the bake library.
list(FILTER tests EXCLUDE REGEX "/test_bake_library\\.c$")
add_executable(test_bake_library test_bake_library.c)
target_compile_definitions(test_bake_library PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_bake_library PRIVATE shoal_bake deps::cmocka)
add_test(NAME test_bake_library COMMAND test_bake_library)

add_library(unit_support INTERFACE)
target_include_directories(unit_support INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(unit_support INTERFACE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_support INTERFACE libshoal ${library_dependencies} deps::cmocka)

if(helpers)
  add_library(unit_helpers OBJECT ${helpers})
  target_link_libraries(unit_helpers PRIVATE unit_support)
endif()

foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:unit_helpers> unit_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT SHOAL_CACHE=off)
endforeach()
