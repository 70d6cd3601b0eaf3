pkg_check_modules(Tiff REQUIRED IMPORTED_TARGET libtiff-4>=4.5 pugixml)
target_link_libraries(headrace_format PRIVATE PkgConfig::Tiff)
