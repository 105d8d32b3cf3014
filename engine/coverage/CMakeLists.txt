add_component(coverage
    SOURCES corpus_coverage.cpp reports.cpp
    USES feedback store
    LIBRARIES TBB::tbb)
