# What `cmake --install` puts where, and the .deb that CPack makes of it.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
set(generated ${PROJECT_BINARY_DIR}/generated)

install(FILES include/weir.h TYPE INCLUDE)
foreach(kind static shared)
  install(TARGETS weir_${kind} EXPORT weir-${kind})
  install(EXPORT weir-${kind} NAMESPACE weir:: DESTINATION ${package_folder})
endforeach()
write_basic_package_version_file(${generated}/weir-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/weir-config.cmake cmake/dependencies.cmake
              ${generated}/weir-config-version.cmake DESTINATION ${package_folder})

# Relative paths keep weir.pc right under `--prefix`, and when the tree is moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN WEIR_SYSTEM_LIBRARIES " -l" system_libraries)
configure_file(cmake/weir.pc.in ${generated}/weir.pc @ONLY)
install(FILES ${generated}/weir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES docs/graph.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

if(WEIR_PROGRAM)
  install(TARGETS weir)
endif()

# The program writes these two itself, so it must be able to run here.
if(WEIR_PROGRAM AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_custom_command(OUTPUT ${generated}/weir.1 ${generated}/weir.bash DEPENDS weir
                     COMMAND weir help --man > ${generated}/weir.1
                     COMMAND weir help --completion > ${generated}/weir.bash)
  add_custom_target(weir_manual ALL DEPENDS ${generated}/weir.1 ${generated}/weir.bash)
  install(FILES ${generated}/weir.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${generated}/weir.bash RENAME weir
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weir developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The weir program, and libweir with its header.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# What is run or opened at run time, where shlibdeps cannot see it.
file(STRINGS ${WEIR_ONEDNN_HEADERS}/oneapi/dnnl/dnnl_version.h onednn REGEX "define.*_MAJOR")
string(REGEX MATCH "[0-9]+" onednn "${onednn}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "graphviz, libedit2, libdnnl${onednn}")
# For building against the library.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libuv1-dev, libcjson-dev, pkgconf")
include(CPack)
