add_component(fuzz
    SOURCES calibration.cpp campaign.cpp campaign_state.cpp findings.cpp importer.cpp
            investigator.cpp progress.cpp reporter.cpp runner.cpp scheduler.cpp seeding.cpp
            solver.cpp target_check.cpp trimmer.cpp worker.cpp
    USES feedback crash mutate status
    LIBRARIES TBB::tbb)
