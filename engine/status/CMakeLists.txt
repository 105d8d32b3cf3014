add_component(status
    SOURCES advice.cpp campaign_charts.cpp campaign_status.cpp figures.cpp html_status.cpp
            json_status.cpp line_chart.cpp page.cpp saved_crash.cpp screen.cpp terminal.cpp
            text_status.cpp timeline.cpp
    USES store
    LIBRARIES nlohmann_json::nlohmann_json)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css style)
configure_file(page_style.h.in ${CMAKE_BINARY_DIR}/generated/engine/status/page_style.h @ONLY)
target_include_directories(branchfuzz_status PRIVATE ${CMAKE_BINARY_DIR}/generated)
