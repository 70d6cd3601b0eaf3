add_executable(headrace-reference reference.cpp)
target_link_libraries(headrace-reference PRIVATE headrace_kernels)

set(page ${PROJECT_SOURCE_DIR}/docs/functions.md)
add_custom_target(reference COMMAND headrace-reference > ${page})
add_test(NAME Docs.TheFunctionReferenceIsCurrent
         COMMAND sh -c "\"$0\" | diff -u \"$1\" -" $<TARGET_FILE:headrace-reference> ${page})
