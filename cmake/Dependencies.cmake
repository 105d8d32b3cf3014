# Every library comes from the packages in scripts/packages.txt.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_library(IPT_LIBRARY ipt REQUIRED)
find_library(PCAP_LIBRARY pcap REQUIRED)
find_library(SECCOMP_LIBRARY seccomp REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(LIBFUZZER_ARCHIVE libFuzzer.a PATHS /usr/lib/llvm-19/lib REQUIRED)

# libFuzzer's archive has a main, and replaces memcmp and its kin in the whole program. A copy
# without those two members does neither.
set(LIBFUZZER_LIBRARY ${CMAKE_BINARY_DIR}/libFuzzerMutate.a)
file(COPY_FILE ${LIBFUZZER_ARCHIVE} ${LIBFUZZER_LIBRARY})
execute_process(COMMAND ${CMAKE_AR} d ${LIBFUZZER_LIBRARY} FuzzerMain.o FuzzerInterceptors.o
                COMMAND_ERROR_IS_FATAL ANY)

# Our own readers' fuzzers want its main, and leave memcmp to the sanitizer.
set(LIBFUZZER_WITH_MAIN ${CMAKE_BINARY_DIR}/libFuzzerMain.a)
file(COPY_FILE ${LIBFUZZER_ARCHIVE} ${LIBFUZZER_WITH_MAIN})
execute_process(COMMAND ${CMAKE_AR} d ${LIBFUZZER_WITH_MAIN} FuzzerInterceptors.o
                COMMAND_ERROR_IS_FATAL ANY)
