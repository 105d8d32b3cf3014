add_component(fuzz
    SOURCES campaign.cpp campaign_state.cpp earlier_findings.cpp findings.cpp importer.cpp
            investigator.cpp late_starts.cpp progress.cpp queue_writer.cpp race_seeker.cpp
            reporter.cpp runner.cpp scheduler.cpp seeding.cpp sight_check.cpp slow_inputs.cpp
            solver.cpp target_check.cpp trimmer.cpp worker.cpp
    USES feedback crash mutate status
    LIBRARIES TBB::tbb)
