# The cross build: the driver, the agent and the hooks, all left at the top of the build folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
# clang-tidy reads the commands of a build that has not run, and so has no response files.
set(CMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES OFF)
set(CMAKE_CXX_USE_RESPONSE_FILE_FOR_INCLUDES OFF)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(BRANCHFUZZ_VERSION="${PROJECT_VERSION}" _WIN32_WINNT=0x0A00
                        NTDDI_VERSION=0x0A000000 WIN32_LEAN_AND_MEAN NOMINMAX)
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
add_link_options(LINKER:--dynamicbase,--nxcompat,--no-insert-timestamp)

add_subdirectory(driver)
add_subdirectory(tracer/windows)
if(BRANCHFUZZ_TESTS)
    add_subdirectory(tests/windows/in-wine)
endif()
