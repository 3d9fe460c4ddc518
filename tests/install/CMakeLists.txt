# A project that uses weir: an installed one, or with -DREPOSITORY=URL one that it fetches.
cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(weir GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(weir)
else()
  find_package(weir 0.1 REQUIRED COMPONENTS static)
endif()

foreach(library weir static)
  add_executable(with-${library} user.cpp)
  target_link_libraries(with-${library} PRIVATE weir::${library})
endforeach()
