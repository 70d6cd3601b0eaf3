pkg_check_modules(Codecs REQUIRED IMPORTED_TARGET blosc libdeflate libisal liblz4 libzstd)
target_link_libraries(headrace_format PRIVATE PkgConfig::Codecs)
