pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
target_link_libraries(headrace_kernels PRIVATE PkgConfig::OpenBLAS ${CMAKE_DL_LIBS})
