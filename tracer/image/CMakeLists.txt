add_component(image
    SOURCES code_walk.cpp
            debug_info.cpp
            eh_frame.cpp
            elf_file.cpp
            elf_image.cpp
            module_set.cpp
            program_check.cpp
            symbols.cpp
    USES model
    LIBRARIES ${DW_LIBRARY} ${ELF_LIBRARY} ${ZYDIS_LIBRARY} ZLIB::ZLIB)
