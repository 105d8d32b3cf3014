# What `cmake --install` and `cpack` deliver. The program finds its helpers at ../libexec/branchfuzz
# from its own file, so those two folders are fixed and the prefix can move.
install(TARGETS branchfuzz DESTINATION bin)
# All must be executable, the libraries too: a helper is checked for that before it is used.
install(TARGETS branchfuzz-guard branchfuzz-harness branchfuzz-mutator branchfuzz-probe
                branchfuzz-probe-harness branchfuzz-runtime branchfuzz-warden
        DESTINATION libexec/branchfuzz
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                    WORLD_EXECUTE)

# A build without LLVM's package has no reader of PDB files.
get_target_property(pdb_reader branchfuzz-pdb TYPE)
if(pdb_reader STREQUAL EXECUTABLE)
    install(TARGETS branchfuzz-pdb DESTINATION libexec/branchfuzz)
endif()

install(PROGRAMS ../scripts/cluster.sh DESTINATION libexec/branchfuzz)
install(CODE [[file(CREATE_LINK ../libexec/branchfuzz/cluster.sh
                   "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/branchfuzz-cluster" SYMBOLIC)]])

set(page ${CMAKE_CURRENT_BINARY_DIR}/branchfuzz.1)
add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-page.sh $<TARGET_FILE:branchfuzz> ${page}
    DEPENDS branchfuzz branchfuzz.1.in make-man-page.sh ../scripts/cluster.sh)
add_custom_target(man_page ALL DEPENDS ${page})
install(FILES ${page} DESTINATION share/man/man1)
file(CONFIGURE OUTPUT branchfuzz-cluster.1 CONTENT ".so man1/branchfuzz.1\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/branchfuzz-cluster.1 DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME branchfuzz)
install(FILES completion.zsh DESTINATION share/zsh/vendor-completions RENAME _branchfuzz)
install(FILES completion.fish DESTINATION share/fish/vendor_completions.d RENAME branchfuzz.fish)

install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/branchfuzz)
install(DIRECTORY ../docs DESTINATION share/doc/branchfuzz)
install(DIRECTORY ../corpus DESTINATION share/branchfuzz)
install(DIRECTORY ../harnesses DESTINATION share/branchfuzz FILES_MATCHING PATTERN *.[ch])

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The branchfuzz project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "coverage-guided fuzzer for programs without source")
set(CPACK_PACKAGE_DESCRIPTION
    "It fuzzes x86-64 programs, libraries, single functions and servers under its own
translator or Intel PT, traces a crash back to its cause, and reports what a
corpus covers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, gdb, rclone, slurm-client")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
