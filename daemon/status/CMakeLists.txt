foreach(asset icon.svg status.css status.js)
  file(READ assets/${asset} ${asset})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS assets/${asset})
endforeach()
configure_file(assets.cpp.in assets.cpp @ONLY)

headrace_library(status . LINK headrace_proto)
target_sources(headrace_status PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
