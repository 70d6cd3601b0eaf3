if(HEADRACE_CUDA)
  add_executable(headrace-ceilings ceilings/main.cpp ceilings/relay.cpp)
  target_include_directories(headrace-ceilings PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(headrace-ceilings PRIVATE CUDA::cudart_static fmt::fmt Threads::Threads)
endif()

add_executable(headrace-kernel-times kernel_times.cpp)
target_link_libraries(headrace-kernel-times PRIVATE headrace_engine headrace_kernels)
