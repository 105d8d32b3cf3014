add_component(fuzz
    SOURCES campaign.cpp findings.cpp investigator.cpp progress.cpp reporter.cpp scheduler.cpp
            seeding.cpp trimmer.cpp worker.cpp
    USES feedback crash mutate
    LIBRARIES TBB::tbb)
