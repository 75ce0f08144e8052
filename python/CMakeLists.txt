# What a wheel holds besides the package's sources, which scikit-build-core copies itself.

# Only the file that is loaded, since a wheel cannot hold the library's symbolic links. Libraries from outside
# the system's folders, such as a conda environment's, are found where they were at build time.
set_target_properties(shoal shoal_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET shoal_shared PROPERTY VERSION)
install(TARGETS shoal_shared LIBRARY DESTINATION shoal NAMELINK_SKIP)

if(SHOAL_BUNDLE)
  add_subdirectory(../packaging/wheel wheel)
else()
  # The program that holds the library: where scripts go, it could not tell where the package is.
  install(TARGETS shoal RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
