# The self-contained wheel, which ./dev wheel builds from conda-forge's compiler and libraries. Beside the library, the
# package gets bin/ with the command and an llc, and libs/ with what they load.

target_sources(shoal_shared PRIVATE closefrom.c llc.c)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/os/isolate.c TARGET_DIRECTORY libshoal
  PROPERTIES COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/closefrom.h")
# libarchive needs OpenSSL only for these tables, with which it encrypts a zip file. shoal never gives it a passphrase.
target_link_options(shoal_shared PRIVATE LINKER:--defsym=__archive_cryptor=0,--defsym=__archive_hmac=0)
target_link_options(shoal_shared PRIVATE LINKER:--gc-sections,--as-needed INTERFACE LINKER:-rpath-link,${SHOAL_BUNDLE}/lib)
add_executable(llc llc_main.c)
target_link_libraries(llc PRIVATE shoal_shared)

add_library(icudata SHARED icu_data.c)
target_include_directories(icudata PRIVATE ${icu_INCLUDE_DIRS})
string(REGEX MATCH "^[0-9]+" icu_major ${icu_VERSION})
set_target_properties(icudata PROPERTIES SUFFIX .so.${icu_major})

add_custom_target(wheel_parts DEPENDS shoal_program llc icudata)
install(TARGETS shoal_program llc DESTINATION shoal/bin)
install(FILES shoal_command.py DESTINATION .)
install(CODE "
  set(prefix [[${SHOAL_BUNDLE}]])
  set(icu_data [[$<TARGET_FILE:icudata>]])
  set(nm [[${CMAKE_NM}]])
  set(strip [[${CMAKE_STRIP}]])
  set(work [[${CMAKE_CURRENT_BINARY_DIR}]])
  set(licences [[${SKBUILD_METADATA_DIR}/licenses]])
  include([[${CMAKE_CURRENT_SOURCE_DIR}/Bundle.cmake]])")
