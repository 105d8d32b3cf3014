add_component(translate IN_TARGET
    SOURCES assembler.cpp block_builder.cpp cache_memory.cpp change_check.cpp code_cache.cpp
            code_reader.cpp instruction.cpp linker.cpp mapping_query.cpp operation.cpp own_exits.cpp
            probes/accesses.cpp probes/flow_logger.cpp probes/marks.cpp probes/ticks.cpp
            probes/branch_logger.cpp probes/compares.cpp probes/countdown.cpp probes/counters.cpp
            probes/edge_counts.cpp probes/probe_list.cpp region_map.cpp saved_cache.cpp
            sealed_code.cpp translator.cpp warm_up.cpp
    USES machine serve encode
    LIBRARIES ${ZYDIS_LIBRARY})
