cmake_minimum_required(VERSION 3.18)
project(weir VERSION 0.1.0 LANGUAGES C)

option(WEIR_TESTS "Build the tests, which need Check" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "What to give to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wformat=2 -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${WEIR_WERROR}>:-Werror>)
# These let loops vectorise and change no result. Never -ffast-math: NaN is the subject here.
add_compile_options(-fno-math-errno -fno-trapping-math -ffp-contract=off -fopenmp-simd)
if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

file(GLOB library_sources CONFIGURE_DEPENDS core/*.c ops/*.c graph/*.c runtime/*.c)
add_library(weir_library OBJECT ${library_sources})
target_include_directories(weir_library PUBLIC include PRIVATE .)
target_link_libraries(weir_library PUBLIC PkgConfig::UV PkgConfig::CJSON Threads::Threads m
                                          ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_link_libraries(weir_library PUBLIC mvec)
endif()

file(GLOB program_sources CONFIGURE_DEPENDS tools/weir/*.c)
if(program_sources)
  add_executable(weir ${program_sources})
  target_link_libraries(weir PRIVATE weir_library)
endif()

if(WEIR_TESTS)
  pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.c)
  add_executable(weir-tests ${test_sources})
  target_include_directories(weir-tests PRIVATE .)
  target_link_libraries(weir-tests PRIVATE weir_library PkgConfig::CHECK)
endif()
