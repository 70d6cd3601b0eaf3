find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
target_include_directories(headrace_kernels SYSTEM PRIVATE ${KISSFFT_INCLUDE_DIR})
# Otherwise each complex product in a butterfly checks for NaN.
set_source_files_properties(fft/transform_cpu.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
