add_component(edit
    SOURCES message_list.cpp mutant.cpp reducer.cpp sums.cpp
    USES abi base)
