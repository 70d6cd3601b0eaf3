find_package(CLI11 2.1 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(spdlog REQUIRED)
# The package's own file insists on an HTTP server and client, which Headrace does not use.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

headrace_library(io io LINK headrace_proto Boost::headers OpenSSL::SSL Threads::Threads)
headrace_library(store store LINK headrace_io SQLite::SQLite3)
headrace_library(jobs jobs LINK headrace_store)
headrace_library(metrics metrics LINK headrace_proto ${PROMETHEUS_CORE})
add_subdirectory(status)
headrace_library(server server LINK headrace_jobs headrace_metrics headrace_status spdlog::spdlog)
headrace_library(cli cli LINK headrace_server CLI11::CLI11)
add_executable(headrace cli/main.cpp)
target_link_libraries(headrace PRIVATE headrace_cli)

# Only the worker links the engine, so a poisoned CUDA context cannot take the daemon with it.
headrace_library(worker worker LINK headrace_proto headrace_engine headrace_kernels headrace_probe)
add_executable(headrace-worker worker/main.cpp)
target_link_libraries(headrace-worker PRIVATE headrace_worker)
