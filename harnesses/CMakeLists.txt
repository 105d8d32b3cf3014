# Built as a vendor would ship it: optimised and stripped.
add_executable(tagfile tagfile.c)
target_compile_options(tagfile PRIVATE -O2 -Wall -Wextra -Werror)
target_link_options(tagfile PRIVATE -s)
set_target_properties(tagfile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/harnesses)
