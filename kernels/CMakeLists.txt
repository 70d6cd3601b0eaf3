headrace_library(kernels . LINK headrace_expr headrace_device)

# A family of operators names the libraries that it needs.
file(GLOB families CONFIGURE_DEPENDS */libraries.cmake)
foreach(family IN LISTS families)
  include(${family})
endforeach()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.cuh)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DHEADERS=${headers}" -DOUTPUT=${embedded}
          -P ${script}
  DEPENDS ${headers} ${script}
  VERBATIM)
target_sources(headrace_kernels PRIVATE ${embedded})
