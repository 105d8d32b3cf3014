# Built as a vendor would ship it: optimised and stripped.
foreach(name notes tagfile)
    add_executable(${name} ${name}.c)
    target_compile_options(${name} PRIVATE -O2 -Wall -Wextra -Werror)
    target_link_options(${name} PRIVATE -s)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/harnesses)
endforeach()

if(NOT BRANCHFUZZ_TESTS)
    return()
endif()
find_package(LibXml2 REQUIRED)
find_package(PNG REQUIRED)

# NAME.c becomes NAME-harness.so.
function(add_harness name)
    add_library(${name}-harness MODULE ${name}.c)
    target_compile_options(${name}-harness PRIVATE -O2 -Wall -Wextra -Werror)
    target_link_libraries(${name}-harness PRIVATE ${ARGN})
    set_target_properties(${name}-harness PROPERTIES
        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/harnesses)
    add_dependencies(tagfile ${name}-harness)
endfunction()

add_harness(expat expat)
add_harness(lcms2 lcms2)
add_harness(libexif exif)
add_harness(libpng PNG::PNG)
add_harness(libxml2 LibXml2::LibXml2)
add_harness(libyaml yaml)
add_harness(mujs mujs)
add_harness(template)
add_harness(zlib ZLIB::ZLIB)
