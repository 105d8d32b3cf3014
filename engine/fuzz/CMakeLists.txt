add_component(fuzz
    SOURCES campaign.cpp campaign_state.cpp earlier_findings.cpp findings.cpp flow_distances.cpp
            focus.cpp importer.cpp investigator.cpp late_starts.cpp message_solving.cpp
            mutator_set.cpp mutator_shares.cpp observer.cpp path_probe.cpp progress.cpp
            queue_check.cpp queue_writer.cpp race_seeker.cpp reporter.cpp runner.cpp scheduler.cpp
            seeding.cpp sight_check.cpp slow_inputs.cpp solved_inputs.cpp solver.cpp target_check.cpp
            trimmer.cpp worker.cpp
    USES feedback crash mutate status
    LIBRARIES TBB::tbb)
