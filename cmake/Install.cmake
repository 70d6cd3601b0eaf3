# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)

headrace_library(manual daemon/manual LINK headrace_cli)
add_executable(headrace-manual daemon/manual/main.cpp)
target_link_libraries(headrace-manual PRIVATE headrace_manual)
set_target_properties(headrace-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(
  OUTPUT ${share}/man/man1/headrace.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}
  COMMAND headrace-manual ${share}
  DEPENDS headrace-manual
  COMMENT "Writing the man pages and the completions"
  VERBATIM)
add_custom_target(manual DEPENDS ${share}/man/man1/headrace.1)
# Whoever has built the programs can then install them, with pages that match.
add_dependencies(headrace manual)

if(HEADRACE_CUDA)
  set_target_properties(headrace-worker PROPERTIES
                        INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR};/usr/local/cuda/lib64")
endif()
install(TARGETS headrace headrace-worker)
install(DIRECTORY ${share}/bash-completion ${share}/man TYPE DATA)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/headrace
        FILES_MATCHING PATTERN *.md PATTERN *.svg PATTERN *.yaml)
install(DIRECTORY deploy/grafana deploy/prometheus DESTINATION ${CMAKE_INSTALL_DATADIR}/headrace
        PATTERN *_test.yml EXCLUDE)

install(FILES deploy/systemd/headrace.service DESTINATION lib/systemd/system)

# The unit's paths and zsh's folder depend on the prefix, which may be chosen as late as this.
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  set(unit "$ENV{DESTDIR}${prefix}/lib/systemd/system/headrace.service")
  file(READ "${unit}" text)
  string(REGEX REPLACE "/usr/(bin|share/doc)/headrace" "${prefix}/\\1/headrace" text "${text}")
  file(WRITE "${unit}" "${text}")
  set(zsh_folder site-functions)
  if(prefix STREQUAL "/usr")
    set(zsh_folder vendor-completions)  # where Debian's zsh looks
  endif()
]])
install(FILES ${share}/zsh/_headrace DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}")

# Only on request, as it lies outside the prefix and would replace an administrator's changes.
install(FILES deploy/systemd/headrace.yaml DESTINATION /etc/headrace
        COMPONENT configuration EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME headrace)
set(CPACK_PACKAGE_CONTACT "The Headrace project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "NumPy expressions on arrays larger than GPU memory")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A daemon and a command-line tool that stream files through an NVIDIA GPU,\nor through the CPU where there is none.")
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} ALL /
                                 ${PROJECT_BINARY_DIR} ${PROJECT_NAME} configuration /)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_SET_DESTDIR ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(HEADRACE_CUDA)
  # NVIDIA's name. It is no dependency, as many hosts have the toolkit from elsewhere.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
      cuda-libraries-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
endif()
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA deploy/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
