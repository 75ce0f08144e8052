# What `cmake --install` puts in place. Every path between the parts is relative, so the prefix can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET shoal_program APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries_from_programs}")
# Dependencies from outside the system's folders are found again where they were at build time.
set_target_properties(shoal_program shoal_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS shoal_program)
install(TARGETS shoal_shared EXPORT shoal INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h)

# The library is shared and its headers include only C's own, so a user needs to find nothing else.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
install(EXPORT shoal NAMESPACE shoal:: FILE shoal-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(shoal-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/shoal-config-version.cmake DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE prefix_from_pc)
file(RELATIVE_PATH libraries_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH headers_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/shoal.pc.in shoal.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/shoal.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# shoal_install_generated(KIND PATH): installs what `shoal --generate KIND` prints.
function(shoal_install_generated kind path)
  set(file ${PROJECT_BINARY_DIR}/generated.${kind})
  add_custom_command(OUTPUT ${file} COMMAND shoal_program --generate ${kind} > ${file} DEPENDS shoal_program)
  add_custom_target(generated_${kind} ALL DEPENDS ${file})
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  install(FILES ${file} DESTINATION ${folder} RENAME ${name})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  shoal_install_generated(man ${CMAKE_INSTALL_MANDIR}/man1/shoal.1)
  shoal_install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/shoal)
  shoal_install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_shoal)
  shoal_install_generated(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/shoal.fish)
endif()

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

include(cmake/Package.cmake)
