add_component(history SOURCES chunk.cpp history.cpp players.cpp USES sources)
