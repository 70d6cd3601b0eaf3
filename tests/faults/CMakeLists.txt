# Both go beside the programs, where the tests of tests/e2e look for them.
add_library(headrace-faults MODULE preload.cpp)
set_target_properties(headrace-faults PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# The real worker, whose call of headrace::make_catalog() the linker diverts.
add_executable(headrace-faulty-worker faulty_catalog.cpp
               ${PROJECT_SOURCE_DIR}/daemon/worker/main.cpp)
target_link_libraries(headrace-faulty-worker PRIVATE headrace_worker)
target_link_options(headrace-faulty-worker PRIVATE LINKER:--wrap=_ZN8headrace12make_catalogEv)
