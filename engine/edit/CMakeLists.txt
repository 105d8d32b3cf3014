add_component(edit
    SOURCES mutant.cpp reducer.cpp sums.cpp
    USES base)
