find_package(nlohmann_json 3.11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)

headrace_library(proto . LINK fmt::fmt nlohmann_json::nlohmann_json)
target_link_libraries(headrace_proto PRIVATE Boost::headers simdjson::simdjson yaml-cpp)
target_compile_definitions(headrace_proto PUBLIC HEADRACE_VERSION="${PROJECT_VERSION}")
