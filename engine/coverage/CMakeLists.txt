add_component(coverage
    SOURCES baseline/coverage_change.cpp
            baseline/reached_code.cpp
            blockers/blocker_study.cpp
            blockers/blocker_values.cpp
            blockers/blocker_variables.cpp
            blockers/blockers.cpp
            blockers/callee.cpp
            blockers/compare_survey.cpp
            blockers/decision.cpp
            blockers/reach_sizes.cpp
            blockers/uncovered_graph.cpp
            cache/cache_folder.cpp
            cache/footprint.cpp
            cache/kept_runs.cpp
            cache/run_cache.cpp
            cache/run_stream.cpp
            comparison.cpp
            core_watch.cpp
            corpus_coverage.cpp
            corpus_runner.cpp
            formats/change_reports.cpp
            formats/cmin_reports.cpp
            formats/dictionary.cpp
            formats/edges.cpp
            formats/html.cpp
            formats/json.cpp
            formats/json_blockers.cpp
            formats/lcov.cpp
            formats/lighthouse.cpp
            formats/text.cpp
            formats/text_blockers.cpp
            instruction_counts.cpp
            listing.cpp
            minimiser.cpp
            output_folder.cpp
            parallel.cpp
            passages.cpp
            program_code.cpp
            program_coverage.cpp
            reach_finder.cpp
            set_cover.cpp
            threshold.cpp
    USES cause feedback
    LIBRARIES nlohmann_json::nlohmann_json TBB::tbb ZLIB::ZLIB)

# page_template.h holds page/report.html with its style sheets and its scripts inside. The scripts
# become one module, so each comes after those that it imports, and no two may use one name.
function(read_page_file name variable)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
    file(READ page/${name} text)
    set(${variable} "${${variable}}\n${text}" PARENT_SCOPE)
endfunction()

foreach(name elements data address state links places focus scroll table columns query list blocker
             function_list blocker_list input_list map summary function views navigation keys main)
    read_page_file(${name}.js script)
endforeach()
string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
read_page_file(report.html page)
string(STRIP "${page}" page)
foreach(name report table details map function)
    set(style "")
    read_page_file(${name}.css style)
    string(REPLACE "<link rel=\"stylesheet\" href=\"${name}.css\">" "<style>${style}</style>" page "${page}")
endforeach()
string(REPLACE [[ src="main.js">]] ">${script}" page "${page}")
configure_file(page_template.h.in ${CMAKE_BINARY_DIR}/generated/engine/coverage/page_template.h @ONLY)
target_include_directories(branchfuzz_coverage PRIVATE ${CMAKE_BINARY_DIR}/generated)
