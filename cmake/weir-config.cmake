# find_package(weir) gives weir::weir, the shared library.
# find_package(weir COMPONENTS static) adds weir::static, which needs libuv and cJSON to link.
include(${CMAKE_CURRENT_LIST_DIR}/weir-shared.cmake)
if("static" IN_LIST weir_FIND_COMPONENTS)
  include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/weir-static.cmake)
endif()
