# The target shoal_bake: a model's bytes in, a host's files out, through src/bake/driver/driver.h. It opens no file
# and starts no thread, and needs only protobuf-c, jansson and libarchive, so that it can be built for other systems.
# libshoal is built from the same objects.

file(GLOB_RECURSE bake_sources CONFIGURE_DEPENDS src/bake/*.c)
list(FILTER bake_sources EXCLUDE REGEX "/driver/disk[a-z_]*\\.c$")
foreach(name arena attempt embedded error format half source text)
  list(APPEND bake_sources ${PROJECT_SOURCE_DIR}/src/base/${name}.c)
endforeach()

add_library(bake_objects OBJECT ${bake_sources})
set_target_properties(bake_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(bake_objects PUBLIC include src)
target_link_libraries(bake_objects PUBLIC deps::onnx deps::jansson deps::archive m)

add_library(shoal_bake STATIC)
target_link_libraries(shoal_bake PUBLIC bake_objects)
shoal_embed(shoal_bake bake)
