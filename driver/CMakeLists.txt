set(core core/address_filter.cpp core/cpu_trace.cpp core/debug_store.cpp core/detect.cpp
    core/pmi_line.cpp core/profiler.cpp)
if(NOT WIN32)
    # For the tests, which run the core on a model of the CPU.
    add_component(driver SOURCES ${core} USES abi LIBRARIES fmt::fmt)
    set_target_properties(branchfuzz_driver PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
endif()

# No run-time library, no exceptions, and no large frames: a kernel stack has 24 kB.
add_library(driver_options INTERFACE)
target_compile_options(driver_options INTERFACE -ffreestanding -fno-exceptions -fno-rtti
    -fno-threadsafe-statics -fno-stack-protector -Wframe-larger-than=512)

# The core runs in the PMI, so it keeps to the integer registers.
add_library(driver_core STATIC ${core})
target_link_libraries(driver_core PRIVATE driver_options)
target_compile_options(driver_core PRIVATE -mgeneral-regs-only)

find_path(DDK_INCLUDE_DIR wdm.h PATHS /usr/x86_64-w64-mingw32/include/ddk REQUIRED)
add_library(driver_device OBJECT wdm/device_security.cpp wdm/entry.cpp)
target_include_directories(driver_device SYSTEM PUBLIC ${DDK_INCLUDE_DIR})
target_link_libraries(driver_device PUBLIC driver_options)

# add_driver(NAME source...): NAME.sys, from the device, the core and a backend.
function(add_driver name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE driver_device driver_core hal ntoskrnl)
    target_link_options(${name} PRIVATE -nostdlib -s
        LINKER:--subsystem,native:10.0,--entry,DriverEntry,--wdmdriver,--exclude-all-symbols
        LINKER:--disable-auto-import,--image-base,0x140000000
        LINKER:--file-alignment,0x200,--section-alignment,0x1000)
    set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .sys)
endfunction()

add_driver(branchfuzz-bts wdm/real_backend.cpp wdm/windows_machine.cpp)

# Windows' tools want their own line ends.
foreach(file branchfuzz-bts.inf install.cmd remove.cmd)
    configure_file(package/${file} ${CMAKE_BINARY_DIR}/${file} @ONLY NEWLINE_STYLE CRLF)
endforeach()
