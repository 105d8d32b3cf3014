add_component(image
    SOURCES code_walk.cpp elf_image.cpp module_set.cpp program_check.cpp
    USES model
    LIBRARIES ${DW_LIBRARY} ${ELF_LIBRARY} ${ZYDIS_LIBRARY})
