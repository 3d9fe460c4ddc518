# Links the tests so that allocations can be made to fail; see tests/faults/inject.h.
function(weir_wrap target)
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} lines REGEX "^WRAP\\(")
    list(TRANSFORM lines REPLACE "^WRAP\\([^,]*, ([a-z_]*).*" "LINKER:--wrap=\\1")
    target_link_options(${target} PRIVATE ${lines})
  endforeach()
endfunction()

weir_wrap(weir-tests tests/faults/inject.c)

if(WEIR_PROGRAM)
  set(sources tests/faults/inject.c tests/faults/program.c)
  add_executable(weir-faults ${sources} $<TARGET_OBJECTS:weir>)
  target_include_directories(weir-faults PRIVATE .)
  target_link_libraries(weir-faults PRIVATE weir_library)
  weir_wrap(weir-faults ${sources})
endif()
