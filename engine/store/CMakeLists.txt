add_component(store
    SOURCES campaign_folder.cpp campaign_record.cpp input_files.cpp shelf.cpp stats.cpp
    USES decode encode
    LIBRARIES nlohmann_json::nlohmann_json)
