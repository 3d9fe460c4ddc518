cmake_minimum_required(VERSION 4.4)
file(STRINGS include/weir.h version REGEX "#define WEIR_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(weir VERSION ${version} LANGUAGES C
        DESCRIPTION "Miniature dataflow graph executor with real branches and loops")

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "weir needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but "
                      "${CMAKE_C_COMPILER} is version ${CMAKE_C_COMPILER_VERSION}")
endif()

option(WEIR_PROGRAM "Build the weir program" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_INSTALL "Offer install and package targets" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_TESTS "Build the tests, which need Check, and the examples" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
option(WEIR_COVERAGE "Count the lines and branches that run, which needs clang" OFF)
option(WEIR_FUZZ "Build the fuzzer, which needs clang" OFF)
set(WEIR_SANITIZE "" CACHE STRING "What to give to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE) # For this folder alone, so a parent project keeps its own choice.
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WEIR_WERROR})
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wvla
                    -Wno-missing-field-initializers)
# These let loops vectorise and change no result. Never -ffast-math: NaN is the subject here.
add_compile_options(-fno-math-errno -fno-trapping-math -ffp-contract=off -fopenmp-simd)
if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()
if(WEIR_COVERAGE)
  add_compile_options(-fprofile-instr-generate -fcoverage-mapping -fprofile-update=atomic)
  add_link_options(-fprofile-instr-generate)
endif()
add_link_options(LINKER:--as-needed) # Each shared library slows the start of every process.

# The library is compiled once, for the static and the shared one alike.
file(GLOB library_sources CONFIGURE_DEPENDS core/*.c ops/*.c graph/*.c runtime/*.c)
add_library(weir_library OBJECT ${library_sources})
set_target_properties(weir_library PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(weir_library PRIVATE -fno-semantic-interposition)
target_include_directories(weir_library PUBLIC include PRIVATE .)
find_path(WEIR_ONEDNN_HEADERS oneapi/dnnl/dnnl.h REQUIRED) # The library is opened at first use.
target_include_directories(weir_library SYSTEM PRIVATE ${WEIR_ONEDNN_HEADERS})
target_link_libraries(weir_library PUBLIC ${WEIR_DEPENDENCIES})

foreach(kind static shared)
  string(TOUPPER ${kind} type)
  add_library(weir_${kind} ${type} $<TARGET_OBJECTS:weir_library>)
  set_target_properties(weir_${kind} PROPERTIES OUTPUT_NAME weir)
  target_link_libraries(weir_${kind} PRIVATE ${WEIR_DEPENDENCIES})
  target_include_directories(weir_${kind} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
# Until 1.0, each minor version may break the ABI.
set_target_properties(weir_shared PROPERTIES VERSION ${PROJECT_VERSION} EXPORT_NAME weir
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(weir_static PROPERTIES EXPORT_NAME static)
target_link_options(weir_shared PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(weir::weir ALIAS weir_shared)
add_library(weir::static ALIAS weir_static)

if(WEIR_PROGRAM)
  file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS tools/weir/*.c)
  add_executable(weir ${program_sources})
  target_include_directories(weir PRIVATE tools/weir)
  target_link_libraries(weir PRIVATE weir_library)
endif()

if(WEIR_TESTS)
  pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.c)
  list(FILTER test_sources EXCLUDE REGEX
       "/tests/(install/[^/]*|fuzz/(targets|mutate).c|faults/program.c)$")
  add_executable(weir-tests ${test_sources})
  target_include_directories(weir-tests PRIVATE .)
  target_link_libraries(weir-tests PRIVATE weir_library PkgConfig::CHECK)
  include(cmake/faults.cmake)

  file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
  foreach(source ${example_sources})
    cmake_path(GET source STEM name)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE weir::weir PkgConfig::WEIR_UV)
  endforeach()
endif()

if(WEIR_FUZZ)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
  add_executable(weir-fuzz ${fuzz_sources})
  target_compile_options(weir_library PRIVATE -fsanitize=fuzzer-no-link)
  target_include_directories(weir-fuzz PRIVATE .)
  target_link_libraries(weir-fuzz PRIVATE weir_library -fsanitize=fuzzer)
endif()

if(WEIR_INSTALL)
  include(cmake/install.cmake)
endif()
