# Builds shaders and templates into the library, so that they stay ordinary files and shoal stays one program.
# Included, this file defines shoal_embed. Run as a script, it writes the table that src/base/embedded.c reads.

# shoal_embed(TARGET FOLDER...): embeds what is neither C nor a header under these folders of src/.
function(shoal_embed target)
  set(root ${PROJECT_SOURCE_DIR}/src)
  list(TRANSFORM ARGN REPLACE "(.+)" "${root}/\\1/*" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root} ${patterns})
  list(FILTER names EXCLUDE REGEX "\\.[ch]$|~$|/\\.")
  list(TRANSFORM names PREPEND ${root}/ OUTPUT_VARIABLE paths)
  set(table ${PROJECT_BINARY_DIR}/${target}_embedded_files.c)
  add_custom_command(
    OUTPUT ${table}
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DNAMES=${names}" -DTABLE=${table} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding shaders and templates"
    VERBATIM)
  target_sources(${target} PRIVATE ${table})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(rows "")
  foreach(name IN LISTS NAMES)
    file(READ ${ROOT}/${name} bytes HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    string(APPEND rows "    {\"${name}\", \"${bytes}\"},\n")
  endforeach()
  file(WRITE ${TABLE} "#include \"base/embedded.h\"\n\nconst EmbeddedFile embedded_files[] = {\n${rows}    {0},\n};\n")
endif()
