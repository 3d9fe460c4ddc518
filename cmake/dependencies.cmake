# Finds what libweir links with, for weir's own build and for the users of its installed package.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEIR_UV REQUIRED IMPORTED_TARGET GLOBAL libuv)
pkg_check_modules(WEIR_CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)

set(WEIR_SYSTEM_LIBRARIES m ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(PREPEND WEIR_SYSTEM_LIBRARIES mvec)
endif()
set(WEIR_DEPENDENCIES PkgConfig::WEIR_UV PkgConfig::WEIR_CJSON Threads::Threads
                      ${WEIR_SYSTEM_LIBRARIES})
