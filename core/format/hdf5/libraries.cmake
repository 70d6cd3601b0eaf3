pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET hdf5>=1.10.3)
find_library(HDF5_HIGH_LEVEL hdf5_hl HINTS ${HDF5_LIBRARY_DIRS} REQUIRED)
target_link_libraries(headrace_format PRIVATE ${HDF5_HIGH_LEVEL} PkgConfig::HDF5)
